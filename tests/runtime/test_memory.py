from types import SimpleNamespace

from streamfilter.runtime import Service, memory


def test_caches_are_dropped_once_after_each_spell_of_work_and_never_during_it(monkeypatch):
    cpu, spells, dropped = [0], iter([1, 1, 0, 0, 0, 1, 0]), []

    def wait(seconds):
        share = next(spells, None)
        cpu.append(cpu[-1] + (share or 0) * seconds)
        return share is None

    monkeypatch.setattr(memory, "time", SimpleNamespace(process_time=lambda: cpu[-1]))
    service = Service("test")
    service.stopping = SimpleNamespace(wait=wait)
    service.caches.append(lambda: dropped.append(len(cpu) - 1))
    memory.release_when_idle(service)
    assert dropped == [3, 7]
