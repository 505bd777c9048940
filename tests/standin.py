"""A loopback server that answers as vLLM or llama-cpp-python does, with a tiny real model."""

import json
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import torch
import transformers
from transformers.convert_slow_tokenizer import bytes_to_unicode

from tiny import byte_level, checkpoint

BYTES = {char: value for value, char in bytes_to_unicode().items()}


class StandIn(ThreadingHTTPServer):
    """`faults` are answers to give first, and `tamper` may change each proper reply."""

    def __init__(self, dialect, adds_start):
        super().__init__(("127.0.0.1", 0), Handler)
        self.dialect, self.adds_start = dialect, adds_start
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.network = transformers.AutoModelForCausalLM.from_pretrained(checkpoint("gpt2")).eval()
        self.tokenizer, self.lock = byte_level(), threading.Lock()
        self.faults, self.seen, self.tamper = [], [], lambda reply: None
        self.under_way, self.most, self.delay = [], 0, 0

    def ids(self, text):
        return [0] * self.adds_start + self.tokenizer(text).input_ids

    def text(self, ids):
        shown = [token for token in ids if token > 3 or self.dialect == "vllm"]
        spelt = "".join(self.tokenizer.convert_ids_to_tokens(shown))
        return bytes(map(BYTES.get, spelt)).decode(errors="ignore")

    @torch.no_grad()
    def choice(self, index, prompt, body):
        ids = self.ids(prompt)
        rows = self.network(torch.tensor([ids])).logits[0].log_softmax(1)
        new = int(next(iter(body.get("logit_bias", [rows[-1, 4:].argmax() + 4]))))
        if self.dialect == "llama.cpp":
            return {"text": self.text([new]), "logprobs": {"content": [{"id": new}]}}
        if not body.get("echo"):
            tokens, rows = [new], rows[-1:]
        elif self.dialect == "vllm":
            tokens, rows = [*ids, new], [rows[0], *rows]
        else:  # It takes off a start token. If there is none, the rows are one out.
            tokens = [*ids[ids[0] == 0 :], new][: len(rows)]
        ends = [len(self.text(tokens[: n + 1])) for n in range(len(tokens))]
        spelt = [self.text([token]) for token in tokens]
        if self.dialect == "vllm":  # A character goes to the token that completes it.
            spelt = [self.text(tokens)[a:b] for a, b in zip([0, *ends], ends, strict=False)]
        logprobs = [row[token].item() for row, token in zip(rows, tokens, strict=True)]
        tops = [{"best": row.max().item()} for row in rows]
        if body.get("echo"):
            logprobs[0] = tops[0] = None
        columns = {"tokens": spelt, "text_offset": [0, *ends[:-1]]}
        columns |= {"token_logprobs": logprobs, "top_logprobs": tops}
        return {"index": index, "text": prompt + self.text([new]), "logprobs": columns}

    def answer(self, route, body):
        if self.faults:
            return self.faults.pop(0)
        if (route, self.dialect) == ("/extras/tokenize", "llama-cpp-python"):
            return 200, {"tokens": self.ids(body["input"])}, {}
        if route != "/v1/completions":
            return 404, "no such route", {}
        prompts = [body["prompt"]] if isinstance(body["prompt"], str) else body["prompt"]
        if len(prompts) > 1 and self.dialect != "vllm":
            return 500, "AssertionError", {}
        choices = [self.choice(index, prompt, body) for index, prompt in enumerate(prompts)]
        reply = {"choices": choices[::-1], "usage": {"completion_tokens": len(prompts)}}
        self.tamper(reply)
        return 200, reply, {}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        server.seen.append((self.headers.get("Authorization"), body))
        server.under_way.append(self)
        server.most = max(server.most, len(server.under_way))
        time.sleep(server.delay)
        with server.lock:
            status, reply, headers = server.answer(self.path, body)
        server.under_way.remove(self)
        if status is None:  # The connection is dropped.
            return
        with suppress(ConnectionError):
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(json.dumps(reply).encode())

    def log_message(self, *arguments):
        pass


@contextmanager
def serving(dialect="vllm", *, adds_start=True):
    with StandIn(dialect, adds_start) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
