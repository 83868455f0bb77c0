"""Three workers, and the things that can go wrong around them."""

import contextlib
import json
import os
import random
import resource
import signal
import socket
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import pika
import psutil

BROKER = os.environ["UMPIRED_BROKER__URL"]
STORE = os.environ["UMPIRED_STORE__URL"]
POISON = "This criterion ends the process that asks about it"


def in_background(work, *arguments):
    thread = threading.Thread(target=work, args=arguments, daemon=True)
    thread.start()
    return thread


def control(*arguments):
    subprocess.run([f"{os.environ['SERVICES']}/control", *arguments], check=True, stdout=subprocess.DEVNULL)


def channel():
    return pika.BlockingConnection(pika.URLParameters(f"{BROKER}?heartbeat=0")).channel()


class Proxy:
    def __init__(self, url):
        self.upstream = urlsplit(url).port
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.url = url.replace(f":{self.upstream}/", f":{self.listener.getsockname()[1]}/")
        self.sockets, self.flowing = set(), threading.Event()
        self.flowing.set()
        in_background(self.accept)

    def accept(self):
        while True:
            client, _ = self.listener.accept()
            try:
                server = socket.create_connection(("127.0.0.1", self.upstream))
            except OSError:
                client.close()
                continue
            in_background(self.copy, client, server)
            in_background(self.copy, server, client)

    def copy(self, source, target):
        self.sockets.add(source)
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                self.flowing.wait()
                target.sendall(data)
        self.sockets.discard(source)
        with contextlib.suppress(OSError):
            target.shutdown(socket.SHUT_RDWR)

    def cut(self):
        for each in list(self.sockets):
            with contextlib.suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)

    def stall(self):
        self.flowing.clear()
        time.sleep(1.5)
        self.flowing.set()


class Rig:
    def __init__(self, umpired, scratch):
        self.umpired, self.peak_megabytes, self.running = umpired, [], True
        self.proxies = Proxy(BROKER), Proxy(STORE)
        judge = ThreadingHTTPServer(("127.0.0.1", 0), self.judge())
        judge.handle_error = lambda *_: None
        in_background(judge.serve_forever)
        settings = {
            "JUDGE__URL": f"http://127.0.0.1:{judge.server_port}",
            "JUDGE__MODEL": "fickle",
            "JUDGE__CALLS_PER_MINUTE": "100000",
            "ENTAILMENT__ENABLED": "false",
            "RETRY__DELAY": "1s",
            "WORKSPACE__SCRATCH": scratch,
            "LOG__LEVEL": os.environ.get("UMPIRED_LOG__LEVEL", "error"),
        }
        self.environment = os.environ | {f"UMPIRED_{key}": value for key, value in settings.items()}
        self.workers = [self.start(index) for index in range(3)]
        self.keepers = [in_background(self.keep_alive, index) for index in range(3)]

    def start(self, index):
        proxied = {"UMPIRED_BROKER__URL": self.proxies[0].url, "UMPIRED_STORE__URL": self.proxies[1].url}
        environment = self.environment | (proxied if index == 0 else {})
        # Python ignores SIGXFSZ and passes that on, so a write past the limit fails as on a full disk.
        worker = psutil.Popen([self.umpired, "worker"], env=environment, restore_signals=False, stderr=subprocess.PIPE)
        in_background(lambda: [os.write(2, line) for line in worker.stderr])
        return worker

    def keep_alive(self, index):
        while self.workers[index].wait() is not None and self.running:
            self.workers[index] = self.start(index)

    def stop(self):
        self.running = False
        while any(keeper.is_alive() for keeper in self.keepers):
            for worker in self.workers:
                self.send(worker, signal.SIGTERM)
            for keeper in self.keepers:
                keeper.join(30)

    def judge(self):
        rig = self

        class Judge(BaseHTTPRequestHandler):
            def do_POST(self):
                if POISON.encode() in self.rfile.read(int(self.headers["content-length"])):
                    return rig.kill_caller(self.client_address[1])
                answer = random.choice(["supported", "contradicted", "unknown"])
                reply = json.dumps({"quote": "def late_fee", "reason": str(random.random()), "answer": answer})
                self.send_response(200)
                self.end_headers()
                choice = {"message": {"content": reply}, "finish_reason": "stop"}
                self.wfile.write(json.dumps({"choices": [choice]}).encode())

            def log_message(self, *_):
                pass

        return Judge

    def kill_caller(self, port):
        """As the kernel would, for an event that needs too much memory."""
        for process in psutil.Process().children(recursive=True):
            with contextlib.suppress(psutil.Error):
                if any(it.laddr.port == port for it in process.net_connections("tcp")):
                    process.kill()

    def send(self, worker, number):
        with contextlib.suppress(psutil.Error):
            worker.send_signal(number)

    def restart(self, service):
        control(f"stop-{service}")
        control(f"start-{service}")

    def memory_alarm(self):
        for watermark in ["0.0001", "0.6"]:
            control("rabbitmqctl", "set_vm_memory_high_watermark", watermark)
            time.sleep(1)

    def full_disk(self, worker):
        with contextlib.suppress(psutil.Error):
            usual = worker.rlimit(resource.RLIMIT_FSIZE)
            worker.rlimit(resource.RLIMIT_FSIZE, (0, usual[1]))
            time.sleep(1)
            worker.rlimit(resource.RLIMIT_FSIZE, usual)

    def delete_queue(self):
        """An empty one: what an operator deletes is gone, by any design."""
        with channel() as open_channel:
            open_channel.queue_delete("umpired.tasks.intake")

    def faults(self, pick):
        """By name, with a weight for long runs."""
        return {
            "kill -9": (30, lambda: self.send(pick.choice(self.workers), signal.SIGKILL)),
            "SIGTERM": (20, lambda: self.send(pick.choice(self.workers), signal.SIGTERM)),
            "broker restart": (2, lambda: self.restart("broker")),
            "store restart": (4, lambda: self.restart("store")),
            "cut connection": (20, lambda: pick.choice(self.proxies).cut()),
            "stalled connection": (8, lambda: pick.choice(self.proxies).stall()),
            "memory alarm": (2, self.memory_alarm),
            "deleted queue": (6, self.delete_queue),
            "full disk": (8, lambda: self.full_disk(pick.choice(self.workers))),
        }

    def note_memory(self):
        with contextlib.suppress(psutil.Error):
            self.peak_megabytes.append(max(worker.memory_info().rss for worker in self.workers) >> 20)
