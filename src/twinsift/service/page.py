"""The report as a live page."""

from __future__ import annotations

import base64
import hashlib
import threading

from twinsift.live import Index

# Reloading by itself would take the reader's place and filters away.
_SCRIPT = """
const notice = document.getElementById("outdated");
const here = location.origin + location.pathname;
const changes = `${here}events?limit=1&after=${notice.dataset.cursor}`;
const timer = setInterval(async () => {
  const answer = document.hidden ? null : await fetch(changes).catch(() => null);
  if (answer?.status === 410 || (answer?.ok && (await answer.json()).length)) {
    notice.hidden = false;
    clearInterval(timer);
  }
}, 2000);
"""
_HASH = base64.b64encode(hashlib.sha256(_SCRIPT.encode()).digest()).decode()
_STYLE = (
    "position:fixed;right:1rem;bottom:1rem;z-index:99;margin:0;padding:.6rem 1rem;"
    "border:1px solid;border-radius:.4rem;background:Canvas;color:CanvasText"
)
_OFFLINE = " This file works offline and sends nothing anywhere."


class Page:
    """Made anew only when the index has changed, and once for all who ask meanwhile."""

    def __init__(self, index: Index) -> None:
        self._index, self._lock = index, threading.Lock()
        self._cursor, self._content = -1, b""

    def current(self) -> bytes:
        with self._lock:
            if (cursor := self._index.cursor) != self._cursor:
                self._cursor, self._content = cursor, _live(self._index.html(), cursor).encode()
            return self._content


def _live(report: str, cursor: int) -> str:
    policy = f"connect-src 'self'; script-src 'sha256-{_HASH}' "
    before, _, after = report.replace("script-src ", policy, 1).rpartition("</body>")
    notice = (
        f'<p id="outdated" role="status" data-cursor="{cursor}" style="{_STYLE}" hidden>'
        'The index has changed. <a href="">Reload</a></p>'
    )
    before = "".join(before.rsplit(_OFFLINE, 1))
    return f'{before}{notice}<script type="module">{_SCRIPT}</script></body>{after}'
