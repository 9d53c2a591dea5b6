"""The peer: what a good engineer would write in a day. It imports nothing of streamfilter, and reads nothing of ours.

python -m benchmarks.speed.baseline train CORPUS MODEL STEMMER STOP_WORDS
python -m benchmarks.speed.baseline score MODEL DOCUMENTS
python -m benchmarks.speed.baseline kafka|quix MODEL BROKERS PREFIX
"""

import gzip
import hashlib
import pickle
import re
import sys
from collections import defaultdict
from functools import cache
from itertools import islice
from pathlib import Path

import numpy as np
import orjson
import Stemmer
from sklearn.feature_extraction.text import TfidfVectorizer

BATCH = 500
_WORD = re.compile(r"\w\w+")


def vectorizer(stemmer, stop_words, vocabulary=None):
    stem, stop = cache(Stemmer.Stemmer(stemmer).stemWord), frozenset(stop_words.split())
    return TfidfVectorizer(
        analyzer=lambda text: [stem(word) for word in _WORD.findall(text.lower()) if word not in stop],
        sublinear_tf=True,
        min_df=2,
        dtype=np.float32,
        vocabulary=vocabulary,
    )


def train(corpus, model, stemmer, stop_words):
    """One LinearSVC for each member with ten debates, on transcripts, with thresholds from five folds."""
    from sklearn.metrics import precision_recall_curve
    from sklearn.model_selection import cross_val_predict
    from sklearn.svm import LinearSVC

    texts, spoke = defaultdict(list), defaultdict(set)
    with gzip.open(corpus) as lines:
        for speech in map(orjson.loads, lines):
            if speech["role"] in ("member", "government"):
                texts[speech["debate_id"]].append(speech["text"])
                spoke[speech["mp_id"]].add(speech["debate_id"])
    words = vectorizer(stemmer, stop_words)
    rows, members, fits = words.fit_transform(map("\n".join, texts.values())), [], []
    for member, debates in spoke.items():
        if len(debates) >= 10:
            labels = np.array([debate in debates for debate in texts])
            margins = cross_val_predict(LinearSVC(), rows, labels, cv=5, method="decision_function")
            precision, recall, cuts = precision_recall_curve(labels, margins)
            svm = LinearSVC().fit(rows, labels)
            members.append(member)
            fits.append(
                (
                    svm.coef_[0],
                    cuts[np.argmax((precision * recall / (precision + recall + 1e-9))[:-1])] - svm.intercept_[0],
                )
            )
    weights, thresholds = (np.array(part, np.float32) for part in zip(*fits, strict=True))
    state = stemmer, stop_words, words.vocabulary_, words.idf_, members, np.ascontiguousarray(weights.T), thresholds
    Path(model).write_bytes(pickle.dumps(state))


def load(model):
    """A function from documents to (member, notification) pairs."""
    stemmer, stop_words, vocabulary, idf, members, weights, thresholds = pickle.loads(Path(model).read_bytes())
    words = vectorizer(stemmer, stop_words, vocabulary)
    words.idf_ = idf
    names = words.get_feature_names_out()

    def route(documents):
        rows = words.transform(f"{one.get('title') or ''}\n{one.get('text') or ''}" for one in documents)
        scores = rows @ weights
        for row, member in zip(*np.nonzero(scores >= thresholds), strict=True):
            own, document = slice(*rows.indptr[row : row + 2]), documents[row]
            strongest = np.argsort(-rows.data[own] * weights[rows.indices[own], member])[:6]
            data = {name: document.get(name) for name in ("title", "url", "date")} | {
                "mp_id": members[member],
                "document_id": document["id"],
                "score": float(scores[row, member]),
                "threshold": float(thresholds[member]),
                "terms": names[rows.indices[own][strongest]].tolist(),
            }
            identity = hashlib.sha256(f"{document['id']} {members[member]}".encode()).hexdigest()
            yield members[member], orjson.dumps({"id": identity, "subject": members[member], "data": data})

    return route


def score(model, documents):
    route = load(model)
    with Path(documents).open("rb", buffering=2**20) as lines:
        while batch := list(map(orjson.loads, islice(lines, BATCH))):
            sys.stdout.buffer.writelines(notification + b"\n" for _, notification in route(batch))


def kafka(model, brokers, prefix):
    """The textbook transaction loop, tuned. It writes no routings, and so does less than our filter."""
    from kafka import KafkaConsumer, KafkaProducer, OffsetAndMetadata

    route, common = load(model), {"bootstrap_servers": brokers, "metrics_enabled": False, "retry_backoff_ms": 10}
    consumer = KafkaConsumer(
        f"{prefix}documents",
        group_id=f"{prefix}filter",
        isolation_level="read_committed",
        enable_auto_commit=False,
        auto_offset_reset="earliest",
        max_poll_records=4000,
        max_partition_fetch_bytes=2**21,
        fetch_max_bytes=2**23,
        **common,
    )
    producer = KafkaProducer(transactional_id=f"{prefix}filter", batch_size=2**20, linger_ms=5, **common)
    producer.init_transactions()
    while True:
        if batches := consumer.poll(500):
            documents = [orjson.loads(message.value) for batch in batches.values() for message in batch]
            producer.begin_transaction()
            for member, notification in route(documents):
                producer.send(f"{prefix}notifications", notification, member.encode())
            producer.flush()
            offsets = {part: OffsetAndMetadata(batch[-1].offset + 1, "", -1) for part, batch in batches.items()}
            producer.send_offsets_to_transaction(offsets, consumer.group_metadata())
            producer.commit_transaction()


def quix(model, brokers, prefix):
    """Quix Streams hands over one message at a time."""
    from quixstreams import Application

    route = load(model)
    app = Application(
        brokers,
        consumer_group=f"{prefix}filter",
        auto_offset_reset="earliest",
        processing_guarantee="exactly-once",
        commit_interval=0.5,
        state_dir=Path(model).with_name("quix-state"),
        loglevel="WARNING",
    )
    notifications = app.topic(f"{prefix}notifications", key_serializer="str", value_serializer="bytes")
    routed = app.dataframe(app.topic(f"{prefix}documents")).apply(lambda one: list(route([one])), expand=True)
    routed.apply(lambda pair: pair[1]).to_topic(notifications, key=lambda value: orjson.loads(value)["subject"])
    app.run()


if __name__ == "__main__":
    {"train": train, "score": score, "kafka": kafka, "quix": quix}[sys.argv[1]](*sys.argv[2:])
