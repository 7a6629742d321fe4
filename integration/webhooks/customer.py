"""A customer's side of a webhook, written with the Standard Webhooks library alone.

customer.py receive SECRET
    Prints its port, and serves until it is killed. For each delivery with a valid
    signature it prints the body's JSON on one line. It answers others with 401.

customer.py send SECRET URL CONTENT_TYPE AGE_IN_SECONDS
    Signs standard input as of that long ago, posts it, and prints the status.
"""

import http.client
import http.server
import json
import sys
import urllib.parse
from datetime import datetime, timedelta, timezone

from standardwebhooks import Webhook, WebhookVerificationError


def receive(webhook):
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            try:
                print(json.dumps(webhook.verify(body, dict(self.headers))), flush=True)
                self.send_response(204)
            except WebhookVerificationError:
                self.send_response(401)
            self.end_headers()

        def log_message(self, *args):
            pass

    server = http.server.HTTPServer(("127.0.0.1", 0), Handler)
    print(server.server_port, flush=True)
    server.serve_forever()


def send(webhook, url, content_type, age):
    body = sys.stdin.buffer.read()
    signed_at = datetime.now(timezone.utc) - timedelta(seconds=int(age))
    headers = {
        "content-type": content_type,
        "webhook-id": "msg_1",
        "webhook-timestamp": str(int(signed_at.timestamp())),
        "webhook-signature": webhook.sign("msg_1", signed_at, body.decode()),
    }
    connection = http.client.HTTPConnection(urllib.parse.urlsplit(url).netloc)
    connection.request("POST", "/", body, headers)
    print(connection.getresponse().status)


command = {"receive": receive, "send": send}[sys.argv[1]]
command(Webhook(sys.argv[2]), *sys.argv[3:])
