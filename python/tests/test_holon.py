"""Against the built `holon` and the example daemon, from the repository's root."""

import asyncio
import contextlib
import json
import logging
import os
import signal
import subprocess
import tempfile
import threading
import time
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import holon
from holon.rpc import AsyncBaseClient, BaseClient

HOLON = ["node", "cli/dist/holon.cjs"]
INDEXER = ["node", "--import", "tsx", "examples/indexer/daemon.ts"]
WAIT = {"goalId": "g", "waitMs": 60_000}
TEA = {"uri": "file:///a", "text": "tea\n" * 50_000}


class Scratch(unittest.IsolatedAsyncioTestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.db = self.folder / "holon.db"
        self.env = {**os.environ, "HOME": folder.name, "TOKEN": "secret"}
        self.client = holon.spawn(self.db, command=HOLON, env=self.env)
        self.addCleanup(self.client.close)
        self.client.call("goal/create", {"id": "g", "title": "A goal"})

    @contextlib.contextmanager
    def refused(self, kind):
        with self.assertRaises(holon.HolonError) as caught:
            yield caught
        self.assertEqual(caught.exception.kind, kind)


class Blocking(Scratch):
    def test_threads_share_a_client_while_one_of_them_follows(self):
        def append(n):
            events = [{"kind": "acme.note", "payload": {"n": n}}]
            return self.client.call("session-event/append", {"goalId": "g", "events": events})["lastSeq"]

        with ThreadPoolExecutor(9) as pool:
            log = self.client.follow("session-event/list", {"goalId": "g"})
            followed = pool.submit(lambda: [next(log)["payload"]["n"] for _ in range(400)])
            seqs = list(pool.map(append, range(400)))
            self.assertEqual(followed.result(), sorted(range(400), key=seqs.__getitem__))

    def test_bad_input_is_refused_and_the_connection_goes_on(self):
        for kind, title in [
            ("invalid_params", float("nan")),
            ("invalid_params", 5),
            ("frame_too_large", "x" * 9_000_000),
        ]:
            with self.refused(kind):
                self.client.call("goal/create", {"title": title})
        title = "é🌍\u2028\0" * 100_000
        self.assertEqual(self.client.call("goal/create", {"title": title + "\ud800"})["title"], title + "\ufffd")
        for url, token in [("ws://127.0.0.1:1", "x"), ("tcp://127.0.0.1", "x"), ("tcp://127.0.0.1:1", None)]:
            with self.refused("invalid_params"):
                holon.connect(url, token=token)
        with self.refused("connection_lost"):
            holon.spawn(command=[str(self.folder / "absent")])

    def test_ctrl_c_and_a_timeout_cancel_only_their_call(self):
        previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
        self.addCleanup(signal.signal, signal.SIGALRM, previous)
        signal.setitimer(signal.ITIMER_REAL, 0.1)
        with self.assertRaises(KeyboardInterrupt):
            self.client.call("session-event/list", WAIT)
        with self.refused("timed_out"):
            self.client.call("session-event/list", WAIT, timeout=0.05)
        self.assertEqual(self.client.call("goal/read", {"id": "g"})["id"], "g")

    def test_closing_ends_a_follower_and_later_calls_fail(self):
        with ThreadPoolExecutor(1) as pool:
            followed = pool.submit(list, self.client.follow("session-event/list", {"goalId": "g"}))
            time.sleep(0.1)
            self.client.close()
            self.assertEqual(followed.result(), [])
        with self.refused("connection_lost") as caught:
            self.client.call("goal/list")
        self.assertEqual(caught.exception.details, {"exitCode": 0})

    def test_a_stream_pauses_and_a_handler_calls_back(self):
        handlers = {"ui/confirm": lambda _: client.request_stream("search/run", {"query": "x"}).result()["files"] == 1}
        with BaseClient.spawn(INDEXER, handlers=handlers) as client:
            client.send_notification("file/changed", TEA)
            for _ in client.request_stream("search/run", {"query": "tea"}):
                time.sleep(0.2)
                self.assertEqual(len(list(client.request_stream("search/run", {"query": "tea"}))), 50_000)
                break
            self.assertEqual(client.request("index/clear"), {"cleared": True})


class Asyncio(Scratch):
    async def test_tasks_share_a_client_and_cancelling_one_cancels_its_call(self):
        async with holon.aio.spawn(self.db, command=HOLON, env=self.env) as client:
            goals = await asyncio.gather(*(client.call("goal/create", {"title": str(n)}) for n in range(300)))
            self.assertEqual([goal["title"] for goal in goals], [str(n) for n in range(300)])
            # More than may wait at once, so each has to have been cancelled on the server too.
            for _ in range(300):
                with self.assertRaises(asyncio.TimeoutError):
                    await asyncio.wait_for(client.call("session-event/list", WAIT), 0.001)
            with self.refused("timed_out"):
                await client.call("session-event/list", WAIT, timeout=0.05)
            following = asyncio.ensure_future(anext(client.follow("session-event/list", {"goalId": "g"})))
            await client.call("turn/start", {"goalId": "g", "input": "Go"})
            self.assertEqual((await following)["kind"], "turn-status")

    async def test_a_stream_and_a_handler_that_fails(self):
        async def confirm(_):
            raise ValueError("a secret")

        async with AsyncBaseClient.spawn(INDEXER, handlers={"ui/confirm": confirm}) as client:
            await client.send_notification("file/changed", TEA)
            stream = client.request_stream("search/run", {"query": "tea"})
            self.assertEqual(len([hit async for hit in stream]), 50_000)
            self.assertEqual(await stream.result(), {"files": 1})
            with self.assertLogs("holon", logging.ERROR), self.refused("internal_error") as caught:
                await client.request("index/clear")
            self.assertNotIn("secret", str(caught.exception))

    async def test_both_clients_read_over_tls_and_write_over_the_socket(self):
        cert, key = self.folder / "cert.pem", self.folder / "key.pem"
        request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
        subprocess.run([*request.split(), "-out", cert, "-keyout", key], check=True, capture_output=True)
        flags = ["--db", self.db, "--tls-cert", cert, "--tls-key", key, "--remote-token-env", "TOKEN"]
        serve = [*HOLON, "serve", "--json", "--no-web", "--tcp", "127.0.0.1:0", *flags]
        with subprocess.Popen(serve, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=self.env) as host:
            try:
                listening = json.loads(host.stdout.readline())["data"]
                url, ca, title = f"tls://{listening['tcp']}", cert.read_text(), "x" * 1_000_000
                with holon.connect(f"unix://{listening['socket']}") as local:
                    local.call("goal/create", {"id": "large", "title": title})
                with holon.connect(url, token="secret", ca=ca) as reader, ThreadPoolExecutor(4) as pool:
                    titles = pool.map(lambda _: reader.call("goal/read", {"id": "large"})["title"], range(8))
                    self.assertEqual(set(titles), {title})
                async with holon.aio.connect(url, token="secret", ca=ca) as reader:
                    with self.refused("remote_forbidden"):
                        await reader.call("goal/delete", {"id": "g"})
                with self.refused("remote_auth_invalid"):
                    holon.connect(url, token="wrong", ca=ca)
                with self.refused("connection_lost"):
                    holon.connect(url, token="secret")
            finally:
                host.terminate()


class Worker(Scratch):
    def run_step(self, handler, **options):
        steps = [{"key": "step", "kind": "external"}]
        definition = self.client.call("workflow-definition/create", {"name": "One step", "steps": steps})
        run = self.client.call("workflow-run/create", {"definitionId": definition["id"]})
        stop = threading.Event()
        holon.run_worker(self.client, lambda claim, lost: stop.set() or handler(claim, lost), stop=stop, **options)
        ended = self.client.call("workflow-run/read", {"id": run["id"], "stepKey": "step"})
        return {**ended["steps"][0], "output": ended["output"]}

    def test_a_step_outlasts_its_lease_by_renewing_it(self):
        def handler(claim, _):
            time.sleep(1.5)
            return self.client.call("workflow-run/read", {"id": claim["workflowRunId"]})["steps"][0]["status"]

        step = self.run_step(handler, lease_ms=1000, concurrency=2)
        self.assertEqual((step["status"], step["output"]), ("succeeded", "running"))

    def test_an_exception_fails_it_with_its_kind(self):
        def handler(*_):
            raise holon.HolonError("quota", "Out of quota.", retriable=False)

        step = self.run_step(handler)
        self.assertEqual((step["status"], step["error"]["kind"]), ("failed", "quota"))

    def test_an_output_that_cannot_be_stored_does_not_get_the_step_repeated(self):
        with self.assertLogs("holon", logging.WARNING):
            step = self.run_step(lambda *_: {1, 2})
        self.assertEqual((step["status"], list(step["output"])), ("succeeded", ["omitted"]))

    def test_an_async_handler_is_refused(self):
        with self.refused("invalid_params"):
            holon.run_worker(self.client, asyncio.sleep)

    def test_a_cancel_sets_lost(self):
        told = []

        def handler(claim, lost):
            self.client.call("workflow-run/cancel", {"id": claim["workflowRunId"]})
            told.append(lost.wait(10))

        with self.assertLogs("holon", logging.WARNING):
            step = self.run_step(handler, lease_ms=1000)
        self.assertEqual((step["status"], told), ("cancelled", [True]))
