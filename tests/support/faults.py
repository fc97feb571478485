"""Tunes one study while workers, servers, Postgres and the network fail at random."""

import asyncio
import contextlib
import json
import os
import random
import signal
import threading
import time
from collections import Counter

import leadline

from .servers import FORKS, TOKEN, ForkedServer, free_port

SPACE = {name: leadline.Float(0, 1) for name in "xyz"}
LEASE = 3


class LossyProxy(threading.Thread):
    """Sends each connection to some server, and cuts it now and then just as an answer comes."""

    def __init__(self, ports, loss, seed):
        super().__init__(daemon=True)
        self.ports, self.loss, self.rng = ports, loss, random.Random(seed)
        self.port, self.dropped, self.stopping = free_port(), 0, False

    def run(self):
        asyncio.run(self.serve())

    async def serve(self):
        async with await asyncio.start_server(self.relay, "127.0.0.1", self.port):
            while not self.stopping:
                await asyncio.sleep(0.1)

    async def relay(self, asked, answer):
        with contextlib.closing(answer), contextlib.suppress(OSError, asyncio.CancelledError):
            answered, ask = await asyncio.open_connection("127.0.0.1", self.rng.choice(self.ports))
            await asyncio.gather(self.pump(asked, ask, 0), self.pump(answered, answer, self.loss))

    async def pump(self, source, sink, loss):
        with contextlib.closing(sink), contextlib.suppress(OSError):
            while data := await source.read(65536):
                if self.rng.random() < loss:
                    self.dropped += 1
                    return
                sink.write(data)


def work(url, folder, seconds):
    """Notes each result once the server has acknowledged it."""
    study = leadline.Client(url, TOKEN, timeout=20, patience=300).study("faults")
    with open(f"{folder}/{os.getpid()}.acknowledged", "a", buffering=1) as notes:

        def objective(trial):
            time.sleep(random.uniform(0, 2 * seconds))
            value = sum(trial.params.values()) + random.SystemRandom().random() / 10
            trial.tell(value)
            notes.write(json.dumps([trial.number, value]) + "\n")

        study.optimize(objective, progress=False, failures_in_a_row=1)


def fault_run(db, postgres, folder, *, workers, budget, seconds, faults, pause, seed, algorithm):
    """Checks the outcome, and gives what happened. With SQLite, `postgres` is None."""
    rng, done = random.Random(seed), Counter()
    with contextlib.ExitStack() as stack:
        servers = [stack.enter_context(ForkedServer(db)) for _ in range(2)]
        proxy = LossyProxy([server.port for server in servers], 0.02, seed)
        proxy.start()
        stack.callback(proxy.join)
        stack.callback(setattr, proxy, "stopping", True)
        study = leadline.Client(servers[0].url, TOKEN).study(
            "faults", SPACE, algorithm=algorithm, budget=budget, heartbeat_timeout=LEASE
        )

        def new_worker():
            worker = FORKS.Process(
                target=work, args=(f"http://127.0.0.1:{proxy.port}", folder, seconds)
            )
            worker.start()
            stack.callback(worker.kill)
            return worker

        crew = [new_worker() for _ in range(workers)]
        kinds = ["kill worker", "stop worker", "freeze worker", "kill server", "kill worker"]
        kinds += ["restart Postgres"] * bool(postgres)
        for kind in [k for _ in range(faults) for k in rng.sample(kinds, len(kinds))][:faults]:
            time.sleep(rng.uniform(0, 2 * pause))
            if not all(worker.is_alive() for worker in crew):
                break
            done[kind] += 1
            _strike(kind, rng, crew, new_worker, servers, postgres, stack)
        for worker in crew:
            worker.join(300)
        assert [worker.exitcode for worker in crew] == [0] * workers
        return _checked(study, folder, budget) | done | {"dropped answers": proxy.dropped}


def _strike(kind, rng, crew, new_worker, servers, postgres, stack):
    victim = rng.randrange(len(crew))
    if kind == "kill server":
        server = rng.choice(servers)
        server.kill()
        server.start()
    elif kind == "restart Postgres":
        postgres.stop()
        postgres.start()
    elif kind == "freeze worker":  # long enough to lose its trial, and then report late
        os.kill(crew[victim].pid, signal.SIGSTOP)
        thaw = threading.Timer(LEASE + 4, _thaw, [crew[victim].pid])
        thaw.start()
        stack.callback(thaw.cancel)
    else:
        os.kill(crew[victim].pid, signal.SIGKILL if kind == "kill worker" else signal.SIGTERM)
        crew[victim] = new_worker()


def _thaw(pid):
    with contextlib.suppress(ProcessLookupError):
        os.kill(pid, signal.SIGCONT)


def _checked(study, folder, budget):
    info, trials = study.info(), study.trials()
    assert (info["status"], info["spent"], info["counts"]["complete"]) == ("done", budget, budget)
    assert [trial["number"] for trial in trials] == list(range(len(trials)))
    fresh = [
        str(trial["params"]) for trial in trials if not trial["reason"].startswith("replicate")
    ]
    assert len(set(fresh)) == len(fresh)
    stored = Counter(
        (t["number"], result["value"]) for t in trials for result in [t, *t["replicates"]]
    )
    notes = [
        line for path in folder.glob("*.acknowledged") for line in path.read_text().splitlines()
    ]
    assert len(notes) > 0.9 * budget
    assert all(stored[tuple(json.loads(note))] == 1 for note in notes)
    return {
        "acknowledged results": len(notes),
        "trials run again": sum(trial["attempt"] > 1 for trial in trials),
        "late results kept": sum(len(trial["replicates"]) for trial in trials),
    }
