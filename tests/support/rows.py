"""Many rows for the directory, far faster than its API would make them."""


def rows_of(kind, count):
    """As they are stored, less their environment. Names repeat where they may."""
    for n in range(10, count + 10):
        yield {
            "resource": {
                "id": n,
                "name": f"/item/{n // 2}",
                "matchType": "equal",
                "action": ("GET", "PUT")[n % 2],
                "permID": f"p{n % 50}",
                "priority": 1,
            },
            "permission": {"id": f"p{n}", "name": f"Permission {n}"},
            "role": {"id": f"r{n}", "name": f"Role {n}", "permIDs": [f"p{n}"]},
            "user": {
                "id": n,
                "username": f"user{n}",
                "nickname": f"Person {n // 2}",
                "status": 0,
                "appIDs": ["legacy-app"],
            },
        }[kind] | ({} if kind == "user" else {"appID": "legacy-app"})
