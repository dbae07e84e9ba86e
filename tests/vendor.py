"""An API as vendors build them: OAuth2, a search by POST, paging from the last record, and child endpoints."""

import base64
import json
import threading
import time
from urllib.parse import parse_qsl

from tests.servers import PASSWORD


class Vendor:
    def __init__(self, server):
        self.server, server.answer = server, self.answer
        self.orders, self.refunds = [], {}
        self.page_size, self.uses, self.lifetime, self.refresh_token = 2, 1_000_000, 3_600, None
        self.tokens, self.failing = {}, {}
        self.under_way, self.most_at_once, self.delay, self._lock = 0, 0, 0, threading.Lock()
        self.settings = {
            "type": "api",
            "url": f"{server.url}/orders/search",
            "auth": {"type": "oauth2", "token_url": "/token", "client_id": "shop", "client_secret": PASSWORD},
            "method": "POST",
            "body": {"status": "open"},
            "root_key": "data",
            "paging": {
                "type": "cursor",
                "param": "after",
                "next": "data[-1].id",
                "more": "has_more",
                "in": "body",
            },
            "key": ["id"],
        }

    def asked(self, ending):
        return [each for each in self.server.requests if each.path.endswith(ending)]

    def answer(self, request):
        if request.path in self.failing:
            return self.failing[request.path], {}, "no"
        with self._lock:
            if request.path == "/token":
                return self._token(request)
            token = request.headers.get("Authorization", "").removeprefix("Bearer ")
            if self.tokens.get(token, 0) < 1:
                return 401, {}, "no"
            self.tokens[token] -= 1
        if request.path.endswith("/refunds"):
            return self._refunds(request.path.split("/")[2])
        body = json.loads(request.body)
        assert (request.method, body["status"]) == ("POST", "open")
        ids = [each["id"] for each in self.orders]
        start = len(ids) - ids[::-1].index(body["after"]) if "after" in body else 0
        return {
            "data": self.orders[start : start + self.page_size],
            "has_more": start + self.page_size < len(ids),
        }

    def _refunds(self, order):
        with self._lock:
            self.under_way += 1
            self.most_at_once = max(self.most_at_once, self.under_way)
        time.sleep(self.delay)
        with self._lock:
            self.under_way -= 1
        return {"data": self.refunds.get(order, [])}

    def _token(self, request):
        form = dict(parse_qsl(request.body.decode()))
        login = base64.b64decode(request.headers.get("Authorization", "").removeprefix("Basic ")).decode()
        if (login or f"{form.get('client_id')}:{form.get('client_secret')}") != f"shop:{PASSWORD}":
            return 401, {}, {"error": "invalid_client", "error_description": f"not {login}"}
        answer = {
            "access_token": f"access-{len(self.tokens)}",
            "token_type": "bearer",
            "expires_in": self.lifetime,
        }
        if form["grant_type"] == "refresh_token":
            if form["refresh_token"] != self.refresh_token:
                return 400, {}, {"error": "invalid_grant", "error_description": form["refresh_token"]}
            answer["refresh_token"] = self.refresh_token = f"refresh-{len(self.tokens) + 1}"
        self.tokens[answer["access_token"]] = self.uses
        return answer
