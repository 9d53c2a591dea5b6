"""Invented files in each format. Members are known by constituency."""

import io
import zipfile
from xml.sax.saxutils import escape

from streamfilter.ingest import ReadOptions, Report, Upload, read_documents, read_interventions, read_roster


def _reader(read):
    def records(*files, **options):
        """Each file is a path, or a name and its content."""
        report = Report()
        inputs = [upload(*file) if isinstance(file, tuple) else file for file in files]
        return list(read(inputs, report, ReadOptions(**options))), report

    return records


documents, speeches, roster = map(_reader, (read_documents, read_interventions, read_roster))


def upload(name, content):
    return Upload(name, io.BytesIO(content.encode() if isinstance(content, str) else content))


def reasons(report):
    return " | ".join(f"{problem.outcome} {problem.place}: {problem.reason}" for problem in report.problems)


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def commons_day(letter, *said, day="2024-03-05", latest="yes"):
    """A TheyWorkForYou file with one debate. Each speech is a member's number and a text."""
    prefix = f"uk.org.publicwhip/debate/{day}{letter}"
    body = "".join(
        f'<speech id="{prefix}.1.{n}" person_id="person/{who}" speakername="Seat {who}"><p>{text}</p></speech>\n'
        for n, (who, text) in enumerate(said, 1)
    )
    heading = f'<major-heading id="{prefix}.1.0">Fisheries</major-heading>'
    content = f'<publicwhip scrapeversion="{letter}" latest="{latest}">\n{heading}\n{body}</publicwhip>'
    return f"debates{day}{letter}.xml", content


def workbook(sheets, extra=""):
    """An XLSX file. Each sheet is a list of rows; `extra` is XML to put after each sheet's data."""
    main = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'
    office = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    package = 'xmlns="http://schemas.openxmlformats.org/package/2006/relationships"'
    members, listed, related = {}, "", ""
    for n, (name, rows) in enumerate(sheets.items(), 1):
        data = "".join(
            f'<row r="{r}">{"".join(_cell(f"{chr(65 + c)}{r}", value) for c, value in enumerate(row))}</row>'
            for r, row in enumerate(rows, 1)
        )
        members[f"xl/worksheets/sheet{n}.xml"] = f"<worksheet {main}><sheetData>{data}</sheetData>{extra}</worksheet>"
        listed += f'<sheet name="{name}" sheetId="{n}" r:id="rId{n}"/>'
        related += f'<Relationship Id="rId{n}" Type="{office}/worksheet" Target="worksheets/sheet{n}.xml"/>'
    root = f'<Relationship Id="rId1" Type="{office}/officeDocument" Target="xl/workbook.xml"/>'
    return zipped(
        {
            "[Content_Types].xml": '<Types xmlns="http://schemas.openxmlformats.org/package/2006/content-types"/>',
            "_rels/.rels": f"<Relationships {package}>{root}</Relationships>",
            "xl/workbook.xml": f'<workbook {main} xmlns:r="{office}"><sheets>{listed}</sheets></workbook>',
            "xl/_rels/workbook.xml.rels": f"<Relationships {package}>{related}</Relationships>",
            **members,
        }
    )


def _cell(reference, value):
    if isinstance(value, str):
        return f'<c r="{reference}" t="inlineStr"><is><t>{escape(value)}</t></is></c>'
    return "" if value is None else f'<c r="{reference}"><v>{value}</v></c>'


def pdf(*pages):
    """Each page is a list of lines, or None for a picture."""
    picture = "q 500 0 0 700 0 0 cm BI /W 1 /H 1 /CS /G /BPC 8 ID x EI Q"
    shown = (" ".join(f"({line}) Tj T*" for line in lines or ()) for lines in pages)
    return pdf_of([f"BT /F1 12 Tf 16 TL 50 750 Td {text} ET" if text else picture for text in shown])


def pdf_of(pages):
    """Each page is its drawing operators."""
    objects = ["<< /Type /Catalog /Pages 2 0 R >>", "", "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>"]
    for drawing in pages:
        objects.append(f"<< /Length {len(drawing)} >>\nstream\n{drawing}\nendstream")
        resources = "/MediaBox [0 0 595 842] /Resources << /Font << /F1 3 0 R >> >>"
        objects.append(f"<< /Type /Page /Parent 2 0 R {resources} /Contents {len(objects)} 0 R >>")
    kids = " ".join(f"{5 + 2 * n} 0 R" for n in range(len(pages)))
    objects[1] = f"<< /Type /Pages /Kids [{kids}] /Count {len(pages)} >>"
    content, table = "%PDF-1.4\n", "0000000000 65535 f \n"
    for number, body in enumerate(objects, 1):
        table += f"{len(content):010} 00000 n \n"
        content += f"{number} 0 obj\n{body}\nendobj\n"
    trailer = f"trailer\n<< /Size {len(objects) + 1} /Root 1 0 R >>\nstartxref\n{len(content)}\n%%EOF"
    return f"{content}xref\n0 {len(objects) + 1}\n{table}{trailer}".encode()


def rss(*items):
    """Each item is a guid, a title and a description."""
    body = "".join(
        f"<item><guid isPermaLink='false'>{guid}</guid><title>{title}</title><link>/papers/{guid}</link>"
        f"<description>{escape(text)}</description><pubDate>Tue, 05 Mar 2024 10:00:00 GMT</pubDate></item>"
        for guid, title, text in items
    )
    return f'<?xml version="1.0"?><rss version="2.0"><channel><title>Papers</title>{body}</channel></rss>'.encode()
