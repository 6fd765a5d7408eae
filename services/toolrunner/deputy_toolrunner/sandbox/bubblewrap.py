"""The command that confines a program, and the host's files that each kind of program sees."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path

# Not the virtual environment's, which would bring Deputy's own packages.
INTERPRETER = os.path.realpath(getattr(sys, "_base_executable", sys.executable))
PYTHON = (INTERPRETER, "-I", "-S", "-B", "-X", "utf8")
RUNTIME = (
    *("/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/local/lib", "/etc/ld.so.cache"),
    *("/usr/share/zoneinfo", "/etc/localtime", INTERPRETER),
    *(str(Path(INTERPRETER).parents[1] / name) for name in ("lib", "lib64")),
)
PROGRAMS = (
    *("/bin", "/usr/bin", "/usr/libexec", "/usr/share", "/usr/local/bin", "/usr/local/share"),
    "/etc/alternatives",
)
TRUST = {
    name: os.environ[name] for name in ("SSL_CERT_FILE", "SSL_CERT_DIR", "CURL_CA_BUNDLE") if os.getenv(name)
}
CERTIFICATES = (
    *("/etc/ssl/certs", "/etc/ssl/cert.pem"),
    *("/etc/pki/tls/certs", "/etc/pki/tls/cert.pem", "/etc/pki/ca-trust"),
    *("/etc/ca-certificates", "/usr/share/ca-certificates", "/usr/local/share/ca-certificates"),
    *TRUST.values(),
)
NAME_SERVICE = ("/etc/resolv.conf", "/etc/hosts", "/etc/nsswitch.conf")
SCRATCH = "/tmp"
_AS_NOBODY = """import os, sys
os.setgroups([]), os.setgid(65534), os.setuid(65534), os.execv(sys.argv[1], sys.argv[1:])"""


def confining(
    bwrap: str, visible: Mapping[str, str], scratch_bytes: int, folder: str, *, network: bool, proc: bool
) -> list[str]:
    """`visible` has the host's paths by where the program finds them. None is writable."""
    command = [
        *(bwrap, "--unshare-all", "--unshare-user", "--disable-userns", "--die-with-parent"),
        *(["--share-net"] if network else []),
        *(["--proc", "/proc"] if proc else []),
        *("--hostname", "sandbox", "--dev", "/dev"),
        *("--size", str(1 << 20), "--tmpfs", "/dev/shm", "--size", str(scratch_bytes), "--tmpfs", SCRATCH),
        *_read_only(visible),
        *("--remount-ro", "/dev", "--remount-ro", "/", "--chdir", folder, "--"),
    ]
    if os.geteuid() != 0:
        return command
    # No limit on processes holds for root, and root's own files are open to it even with no capabilities.
    # So an outer layer first puts what is needed where the user `nobody` can reach it, and becomes that user.
    needed = (*visible.values(), bwrap, str(Path(bwrap).parents[1] / "lib"))
    return [
        *(bwrap, "--unshare-pid", "--die-with-parent", "--dev", "/dev", "--dir", "/tmp", "--proc", "/proc"),
        *("--bind", "/proc", "/whole-proc"),  # the kernel gives a new /proc only where one is wholly in view
        *_read_only({path: path for path in needed}),
        *("--cap-drop", "ALL", "--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID", "--chdir", "/", "--"),
        *(*PYTHON, "-c", _AS_NOBODY, *command),
    ]


def _read_only(visible: Mapping[str, str]) -> list[str]:
    """What lies within another of the paths comes with it."""
    found = {at: path for at, path in sorted(visible.items()) if Path(path).exists()}
    outermost = (at for at in found if not any(found.get(str(up)) == str(up) for up in Path(at).parents))
    return [word for at in outermost for word in ("--dir", str(Path(at).parent), "--ro-bind", found[at], at)]
