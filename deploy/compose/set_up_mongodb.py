"""Makes the MongoDB at the given address a replica set, with a user for each service that stores anything."""

import asyncio
import os
import sys
import time

from deputy_cli.launcher.servers import set_up_mongodb

deadline = time.monotonic() + 120
while not asyncio.run(set_up_mongodb(sys.argv[1], lambda user: os.environ[f"MONGO_PASSWORD_{user.upper()}"])):
    if time.monotonic() > deadline:
        sys.exit("MongoDB does not answer, or its data was made with another MONGO_PASSWORD_ADMIN.")
    time.sleep(0.2)
