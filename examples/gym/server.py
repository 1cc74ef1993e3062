"""A bike-hire gym on loopback, which speaks EnterpriseOps-Gym's protocol. Usage: server.py [PORT] [-- COMMAND...]

With a command, it serves until that command ends.
"""

import inspect
import json
import sqlite3
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SCHEMA = """
CREATE TABLE riders (rider_id INTEGER PRIMARY KEY, name TEXT NOT NULL);
CREATE TABLE bikes (bike_id INTEGER PRIMARY KEY, station TEXT, status TEXT CHECK (status IN ('ready', 'repair')));
CREATE TABLE hires (hire_id INTEGER PRIMARY KEY, bike_id INT, rider_id INT, day TEXT, plan TEXT DEFAULT 'basic');
CREATE TABLE notes (note_id INTEGER PRIMARY KEY, bike_id INTEGER, body TEXT);
CREATE TABLE refunds (refund_id INTEGER PRIMARY KEY, rider_id INTEGER, amount INTEGER);
"""
DATABASES, LOCK = {}, threading.Lock()


def rows(db, query, *values):
    return [dict(row) for row in db.execute(query, values)]


def find_riders(db, name: str):
    """Find the riders whose name contains this text."""
    return rows(db, "SELECT * FROM riders WHERE name LIKE ?", f"%{name}%")


def list_bikes(db):
    """List every bike."""
    return rows(db, "SELECT * FROM bikes")


def move_bike(db, bike_id: int, station: str):
    """Move a bike to a station. Example: {"bike_id": 1, "station": "Harbour"}"""
    return rows(db, "UPDATE bikes SET station = ? WHERE bike_id = ? RETURNING *", station, bike_id)[0]


def create_hire(db, bike_id: int, rider_id: int, day: str):
    """Hire a bike out for one day, given as YYYY-MM-DD."""
    return rows(db, "INSERT INTO hires (bike_id, rider_id, day) VALUES (?, ?, ?) RETURNING *", bike_id, rider_id, day)[
        0
    ]


def add_note(db, bike_id: int, body: str):
    """Add a workshop note to a bike."""
    return rows(db, "INSERT INTO notes (bike_id, body) VALUES (?, ?) RETURNING *", bike_id, body)[0]


def create_refund(db, rider_id: int, amount: int):
    """Refund a rider."""
    db.execute("INSERT INTO refunds (rider_id, amount) VALUES (?, ?)", (rider_id, amount))
    # The planted defect: the row is written, and then the reply fails.
    return rows(db, "SELECT * FROM refunds WHERE refund_id = -1")[0]


TOOLS = {tool.__name__: tool for tool in (find_riders, list_bikes, move_bike, create_hire, add_note, create_refund)}


def describe(tool):
    kinds = {name: "integer" if kind is int else "string" for name, kind in inspect.get_annotations(tool).items()}
    schema = {"type": "object", "properties": {name: {"type": kind} for name, kind in kinds.items()}}
    return {"name": tool.__name__, "description": tool.__doc__, "inputSchema": schema | {"required": list(kinds)}}


def answer_mcp(request, database_id):
    if request["method"] == "initialize":
        about = {"name": "bikes", "version": "1"}
        return {"protocolVersion": "2024-11-05", "capabilities": {"tools": {}}, "serverInfo": about}
    if request["method"] == "tools/list":
        return {"tools": list(map(describe, TOOLS.values()))}
    try:
        call = request["params"]
        text, failed = json.dumps(TOOLS[call["name"]](DATABASES[database_id], **call["arguments"])), False
    except (LookupError, TypeError, sqlite3.Error) as error:
        text, failed = f"Failed: {error}", True
    return {"content": [{"type": "text", "text": text}], "isError": failed}


def answer(path, body, database_id):
    if path == "/api/seed-database":
        db = DATABASES[body["database_id"]] = sqlite3.connect(":memory:", check_same_thread=False)
        db.row_factory = sqlite3.Row
        db.executescript(SCHEMA + body["sql_content"])
    elif path == "/api/delete-database":
        DATABASES.pop(body["database_id"]).close()
    elif path == "/api/sql-runner":
        return 200, {"success": True, "data": rows(DATABASES[body["database_id"]], body["query"])}
    elif "id" in body:
        return 200, {"jsonrpc": "2.0", "id": body["id"], "result": answer_mcp(body, database_id)}
    return 202 if path == "/mcp" else 200, {"success": True}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        try:
            with LOCK:
                status, reply = answer(self.path, body, self.headers["x-database-id"])
        except (LookupError, sqlite3.Error) as error:
            status, reply = 400, {"detail": str(error)}
        data = json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    do_DELETE = do_POST

    def log_message(self, *_):
        pass


def serve(port):
    server = ThreadingHTTPServer(("127.0.0.1", port), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server


if __name__ == "__main__":
    words = sys.argv[1:]
    serve(int(words.pop(0)) if words and words[0].isdigit() else 8765)
    sys.exit(subprocess.call(words[1:]) if words else threading.Event().wait())
