"""Speed and memory of every interface. Run `python -m tools.benchmark [PART ...]` on an idle Linux machine."""
