"""The pages that people meet in front of a guarded application."""

from html import escape
from urllib.parse import quote, urlencode

from starlette.responses import HTMLResponse, RedirectResponse, Response

from deputy.faults import Json

_STYLE = """
:root { color-scheme: light dark; font: 16px/1.5 system-ui, sans-serif }
main { max-width: 22rem; margin: 12vh auto; padding: 0 1rem; overflow-wrap: anywhere }
h1 { font-size: 1.4rem }
label { display: block; margin: 1rem 0 }
input, button { box-sizing: border-box; width: 100%; padding: .55rem; font: inherit; border-radius: .4rem }
input { border: 1px solid GrayText }
button { border: 0; background: #2457d6; color: white; cursor: pointer }
[role=alert] { color: light-dark(#b3261e, #ffb4ab) }
"""
_HEADERS = {
    "content-security-policy": "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'",
    "cache-control": "no-store",
}


def login(given: Json) -> Response:
    hidden = [name for name in ("appid", "return_to", "environment") if given.get(name)]
    fields = [f'<input type="hidden" name="{name}" value="{_text(given, name)}">' for name in hidden]
    if "appid" not in hidden:
        fields.append(_field("Application", "appid", 'autocomplete="off"'))
    fields.append(
        _field(
            "Username", "username", f'value="{_text(given, "username")}" autocomplete="username" autofocus'
        )
    )
    fields.append(_password("Password", "password", "current"))
    place = f"<p>Sign in to {_text(given, 'appid')}.</p>" if "appid" in hidden else ""
    return _page("RBAC Login", place + _form("login.submit", given, fields, "Sign in"))


def change_password(given: Json) -> Response:
    fields = [
        _password("Old password", "oldPassword", "current"),
        _password("New password", "newPassword", "new"),
        _password("New password again", "reNewPassword", "new"),
    ]
    return _page("Change Password", _form("change_pwd.submit", given, fields, "Change it"))


def password_changed() -> Response:
    # Wolf's clients look for the words in the attribute.
    return _page(
        "Change Password", '<p data-result="change password successfully">Done. <a href="/">Go on</a></p>'
    )


def no_permission(given: Json) -> Response:
    who = f"<p>You are signed in as {_text(given, 'username')}.</p>" if given.get("username") else ""
    leave = '<form method="post" action="/wolf/rbac/logout"><button>Sign out</button></form>'
    return _page("No permission", f'<p role="alert">{_text(given, "reason")}</p>{who}{leave}')


def redirect(page: str, given: Json) -> Response:
    return RedirectResponse(f"/wolf/rbac/{page}?{urlencode(given, quote_via=quote)}", 302)


def _page(title: str, body: str) -> Response:
    head = f'<meta charset="utf-8"><meta name="viewport" content="width=device-width"><title>{title}</title>'
    document = f'<!doctype html><html lang="en"><head>{head}<style>{_STYLE}</style></head>'
    return HTMLResponse(
        f"{document}<body><main><h1>{title}</h1>{body}</main></body></html>", headers=_HEADERS
    )


def _form(action: str, given: Json, fields: list[str], button: str) -> str:
    error = f'<p role="alert">{_text(given, "error")}</p>' if given.get("error") else ""
    inside = f"{''.join(fields)}<button>{button}</button>"
    return f'{error}<form method="post" action="/wolf/rbac/{action}">{inside}</form>'


def _field(label: str, name: str, attributes: str) -> str:
    return f'<label>{label}<input name="{name}" {attributes} required></label>'


def _password(label: str, name: str, age: str) -> str:
    return _field(label, name, f'type="password" autocomplete="{age}-password"')


def _text(given: Json, name: str) -> str:
    return escape(str(given.get(name, "")))
