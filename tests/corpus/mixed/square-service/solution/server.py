import json
from http.server import BaseHTTPRequestHandler
from socketserver import TCPServer


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        n = int(self.path.removeprefix("/square/"))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"result": n * n}).encode())


TCPServer(("127.0.0.1", 8431), Handler).serve_forever()
