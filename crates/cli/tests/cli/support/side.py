#!/usr/bin/env python3
"""Stands in for a worker of `ab`. The file at $COMPILER says what it makes of each point."""

import json
import os
import sys

if sys.argv[1] == "-c":
    sys.exit(print(os.path.abspath("site/torch/__init__.py")))

overlay = os.environ.get("PYTHONPATH", "").partition(":")[0] + "/torch/compiler.py"
path = os.path.abspath(overlay if os.path.exists(overlay) else os.environ.get("COMPILER", "compiler.json"))
with open(path) as file:
    compiler, found = json.load(file), os.stat(path)
files = {path: [found.st_size, found.st_mtime_ns, found.st_ctime_ns]}


def note(line):
    with open("steps", "a") as steps:
        print(line, file=steps)


def answer(step, request):
    global name, point
    if step in ("code", "compile"):
        name = request["name"].partition("@")[2]
        point = compiler.get(name, {})
        point = point | point.get("tuned", {}) if request.get("is_tuned") else point
        note(f"{step} {name}")
    if step == "compile":
        compiled.add(name)
    if point.get("dies") == step and len(compiled - {name}) >= point.get("after_others", 0):
        os.kill(os.getppid() if os.path.exists("fatal") else os.getpid(), 9)
    if step == "code":
        print("a pass saw", name, file=sys.stderr, flush=True)
        return {
            "text": f"load()\n{point.get('call', 'sqrt')}(x)\n",
            "uses": ["any"],
            "kernels": 1,
            "files": files,
        }
    if step == "run":
        print(json.dumps({"hold": True}), flush=True)
        assert "was_idle" in json.loads(input())
        print(json.dumps({"hold": False}), flush=True)
    # A fluke is slow only in the first process that times it.
    if step == "compile" and point.get("is_fluke") and not os.path.exists("fluke"):
        open("fluke", "w").close()
        point = {**point, "time": 200}
    times = [point.get("time", 100)] * 3
    fault = {"category": "verification", "reason": "output 0 is off", "error": ""}
    return {
        "facts": {"any": compiler.get("facts", {}), "triton": {"unused": path}},
        "peak": 1000,
        "bits": point.get("bits", ""),
        "fault": fault if point.get("is_wrong") else None,
        "round": times,
        "end": {"copy_rounds": [[50]]},
        "time": {"rounds": [times], "copy_rounds": [[50]], "cuda_graph": False},
    }.get(step, {})


name, point, compiled = "", {}, set()
for line in sys.stdin:
    ((step, request),) = json.loads(line).items()
    print(json.dumps({"done": answer(step, request)}), flush=True)
