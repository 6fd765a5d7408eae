# Lets bubblewrap make namespaces and mount /proc, so that scripts run, confined. Add it with a second --file.
services:
  sandbox:
    security_opt: [seccomp=unconfined, apparmor=unconfined, systempaths=unconfined]
