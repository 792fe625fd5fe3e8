"""A Debian 12 PC in qemu, with a root shell on a serial line and no network but one broker."""

import shutil
import subprocess
import sys
import threading
import time
from base64 import b64encode
from pathlib import Path

PROJECT = Path(__file__).parents[1]
BROKER_HOST = "10.0.2.100"  # as the guest sees the broker on the host's loopback
SERIAL_PORT = "/dev/ttyS2"
_PACKAGES = "systemd-sysv,udev,dbus,linux-image-cloud-amd64,inotify-tools"
_PROMPT = "@@ "
_PATIENCE_S = 1800
_FILES = {
    "etc/hostname": "station\n",
    "etc/hosts": "127.0.0.1 localhost station\n",
    "etc/resolv.conf": "",
    "etc/fstab": "/dev/nvme0n1 / ext4 defaults 0 1\n/dev/vda /mnt ext4 defaults 0 0\n",
    "etc/apt/apt.conf.d/90yes": 'APT::Get::Assume-Yes "true";\n',
    # Compiling every library would take an emulated core a quarter of an hour.
    "etc/pip.conf": "[global]\nno-index = yes\nfind-links = /srv/wheels\ncompile = no\n",
    "etc/systemd/network/80-host.network": "[Match]\nType=ether\n[Network]\nAddress=10.0.2.15/24\n",
    "etc/systemd/system/engineer.service": (
        "[Service]\nExecStart=/bin/bash /root/engineer\nUser=root\nStandardInput=tty\n"
        "TTYPath=/dev/ttyS1\n[Install]\nWantedBy=multi-user.target\n"
    ),
    "root/engineer": (
        f'stty -echo -onlcr; echo "{_PROMPT}0"\n'
        "while read -r line; do\n"
        '  (cd /root/edged 2>/dev/null; eval "$line") </dev/null 2>&1 | cat\n'
        f'  printf "\\n{_PROMPT}%s\\n" "${{PIPESTATUS[0]}}"\n'
        "done\n"
    ),
}


def host(*command, **options):
    done = subprocess.run([*map(str, command)], capture_output=True, text=True, **options)
    assert done.returncode == 0, f"{command}: {done.stdout[-2000:]}{done.stderr[-2000:]}"
    return done.stdout


def download(work, mirror):
    """A minimal system in `work/debian`, with the packages and wheels that the manual asks for."""
    root = work / "debian"
    if not (root / "vmlinuz").exists():
        mirror = mirror or _mirror_of_apt()
        host("debootstrap", "--variant=minbase", f"--include={_PACKAGES}", "bookworm", root, mirror)
    if not (root / "root/engineer").exists():
        host("chroot", root, "apt-get", "update")
        host("chroot", root, "apt-get", "install", "-y", "-d", "python3-venv", "mosquitto")
    for name, text in _FILES.items():
        (root / name).write_text(text)
    host("systemctl", "--root", root, "enable", "engineer", "systemd-networkd")
    if not (wheels := root / "srv/wheels").exists():
        wanted = ("-c", "constraints.txt", ".[plot]", "hatchling")
        host(sys.executable, "-m", "pip", "wheel", "-w", wheels, *wanted, cwd=PROJECT)
    return root


def _mirror_of_apt():
    found = host("apt-get", "indextargets", "--format", "$(REPO_URI)", "Codename: bookworm").split()
    return found[0] if found else sys.exit("apt knows no mirror of Debian 12: give --mirror")


def make_disk(image, folder):
    image.unlink(missing_ok=True)
    host("mkfs.ext4", "-q", "-E", "lazy_itable_init=0", "-d", folder, image, "4G")


def copy_project(folder):
    for name in host("git", "ls-files", cwd=PROJECT).splitlines():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(PROJECT / name, folder / name)


class Pc:
    """Boots `folder/system.img`, with `folder/mnt.img` on /mnt and its clock at `now_s`."""

    def __init__(self, folder, kernel, now_s, broker_port, sensor_port=None):
        self.folder, self._ahead_s = folder, now_s - time.time()
        broker = f"tcp:{BROKER_HOST}:1883-cmd:socat - TCP:127.0.0.1:{broker_port}"
        self._command = [
            *("qemu-system-x86_64", "-accel", "tcg", "-cpu", "Nehalem", "-m", "1500"),
            *("-nodefaults", "-display", "none", "-no-reboot", "-kernel", kernel),
            *("-append", "root=/dev/nvme0n1 ro console=ttyS0 quiet mitigations=off nosoftlockup"),
            *("-drive", "file=system.img,format=raw,if=none,id=system"),
            *("-device", "nvme,drive=system,serial=1"),  # this kernel needs no initrd for NVMe
            *("-drive", "file=mnt.img,format=raw,if=virtio", "-device", "virtio-rng"),
            *("-netdev", f"user,id=lan,restrict=on,guestfwd={broker}"),
            *("-device", "virtio-net,netdev=lan,romfile="),
            *("-serial", "file:console.log", "-serial", "stdio"),
            *(("-serial", f"tcp:127.0.0.1:{sensor_port}") if sensor_port else ()),
        ]
        self._log = (folder / "shell.log").open("a", buffering=1)

    def __enter__(self):
        self._boot()
        return self

    def __exit__(self, *_error):
        self.cut_power()
        self._log.close()

    def lines(self, command):
        """What it prints, as it comes."""
        self._log.write(f"{time.strftime('%X')} # {command[:200]}\n")
        self._qemu.stdin.write(f"{command}\n")
        return self._answer()

    def attempt(self, command):
        return "\n".join(self.lines(command)).strip()

    def run(self, command):
        output = self.attempt(command)
        assert self.exit_status == 0, f"{command}: {output}"
        return output

    def write(self, path, text):
        self.run(f"base64 -d <<<{b64encode(text.encode()).decode()} >{path}")

    def shut_down(self):
        self._qemu.stdin.write("systemctl reboot\n")  # which ends qemu
        self._qemu.wait(_PATIENCE_S)

    def reboot(self):
        self.shut_down()
        self._boot()

    def cut_power(self):
        self._qemu.kill()
        self._qemu.wait()

    def _boot(self):
        clock = time.strftime("base=%Y-%m-%dT%H:%M:%S", time.gmtime(time.time() + self._ahead_s))
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 1}
        command = [*self._command, "-rtc", clock]
        self._qemu = subprocess.Popen(command, cwd=self.folder, errors="replace", **pipes)
        list(self._answer())

    def _answer(self):
        deadline = threading.Timer(_PATIENCE_S, self._qemu.kill)
        deadline.daemon = True
        deadline.start()
        try:
            for line in self._qemu.stdout:
                self._log.write(line)
                if line.startswith(_PROMPT):
                    self.exit_status = int(line.removeprefix(_PROMPT))
                    return
                yield line.rstrip()
            raise AssertionError("the PC has stopped: see console.log and shell.log")
        finally:
            deadline.cancel()
