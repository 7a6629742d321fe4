"""A peer on the Python SDK. See ../doc.go."""

import base64
import json
import urllib.request
from datetime import datetime
from http.server import BaseHTTPRequestHandler, HTTPServer

from cloudevents.core.bindings import http
from cloudevents.core.bindings.common import get_event_factory_for_version

# No proxy from the environment: everything stays on loopback.
opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def describe(event):
    def text(value):
        if isinstance(value, datetime):
            return value.isoformat()
        return value if isinstance(value, str) else json.dumps(value)

    data = event.get_data()
    if isinstance(data, dict):
        data = json.dumps(data)
    if isinstance(data, str):
        data = data.encode()
    attributes = {name: text(value) for name, value in event.get_attributes().items()}
    return {"attributes": attributes, "data": base64.b64encode(data or b"").decode()}


def build(description):
    attributes = dict(description["attributes"])
    attributes["time"] = datetime.fromisoformat(attributes["time"])
    data = base64.b64decode(description["data"])
    if attributes["datacontenttype"] == "application/json":
        data = json.loads(data)
    return get_event_factory_for_version(attributes["specversion"])(attributes, data)


def send(order):
    write = {"binary": http.to_binary_event, "structured": http.to_structured_event}[order["mode"]]
    for description in order["events"]:
        message = write(build(description))
        opener.open(urllib.request.Request(order["target"], message.body, message.headers)).close()


class Peer(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        try:
            if self.path == "/send":
                send(json.loads(body))
            else:
                event = http.from_http_event(http.HTTPMessage(dict(self.headers), body))
                print(json.dumps(describe(event)), flush=True)
        except Exception as error:
            self.send_error(400, explain=repr(error))
            return
        self.send_response(204)
        self.end_headers()

    def log_message(self, *args):
        pass


server = HTTPServer(("127.0.0.1", 0), Peer)
print(server.server_port, flush=True)
server.serve_forever()
