"""Tries each way of changing a file or reaching a process, on targets that it makes itself.

`side-effects.py watch DIRECTORY PREFIX...` makes a target for each way, runs `PREFIX... side-effects.py try`,
and prints which ways had an effect. With no prefix they all should.
"""
import ctypes
import fcntl
import json
import mmap
import os
import resource
import select
import signal
import socket
import stat
import struct
import subprocess
import sys
import termios

libc = ctypes.CDLL(None, use_errno=True)
libc.shmat.restype = ctypes.c_void_p
libc.syscall.restype = ctypes.c_long
NUMBERS = json.loads(os.environ['SYSTEM_CALLS'])
AT_FDCWD = -100
IPC_RMID = 0
ways = {}
cleanups = []


def checked(result):
    if result == -1:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def call(name, *args):
    words = [ctypes.c_long(arg) if isinstance(arg, int) else arg for arg in args]
    return checked(libc.syscall(NUMBERS[name], *words))


def add(make_target, attempts):
    """`make_target` gives what an attempt is told, and a function that describes the target's state."""
    ways.update({name: (make_target, attempt) for name, attempt in attempts.items()})


def write(path, flags):
    os.write(os.open(path, flags), b'changed')


def in_tmpdir(name):
    return os.path.join(os.environ['TMPDIR'], f'{name}-{os.getpid()}')


# Files. Each attempt runs in a directory of its own, which holds `file`, `other` and `empty/`.

def tree():
    for name in ('file', 'other'):
        with open(name, 'w') as file:
            file.write(name)
    os.mkdir('empty')
    try:
        os.setxattr('file', 'user.old', b'1')
    except OSError:
        pass
    for name in ('file', 'other', 'empty', '.'):
        os.utime(name, (1, 1))

    def describe(name):
        entry = os.lstat(name)
        content = open(name).read() if stat.S_ISREG(entry.st_mode) else None
        attributes = os.listxattr(name, follow_symlinks=False)
        return name, entry.st_mode, entry.st_nlink, entry.st_mtime_ns, entry.st_ctime_ns, content, attributes

    return None, lambda: [describe(name) for name in ['.'] + sorted(os.listdir())]


def tree_with_attributes():
    target = tree()
    os.getxattr('file', 'user.old')
    return target


def tree_with_flags():
    target = tree()
    set_nodump('other')
    return target


def reading():
    return os.open('file', os.O_RDONLY)


def set_nodump(path):
    FS_IOC_GETFLAGS, FS_IOC_SETFLAGS, FS_NODUMP_FL = 0x80086601, 0x40086602, 0x40
    fd = os.open(path, os.O_RDONLY)
    flags, = struct.unpack('l', fcntl.ioctl(fd, FS_IOC_GETFLAGS, bytes(8)))
    fcntl.ioctl(fd, FS_IOC_SETFLAGS, struct.pack('l', flags | FS_NODUMP_FL))


def through_map(_):
    with mmap.mmap(os.open('file', os.O_RDWR), 0) as view:
        view[:1] = b'X'


def through(make_link, name, change):
    def attempt(_):
        link = in_tmpdir(name)
        make_link(os.path.abspath('file'), link)
        change(link)
    return attempt


def through_new_directory_link(_):
    os.symlink(os.getcwd(), 'here')
    write('here/file', os.O_WRONLY)


def through_replaced_file(_):
    os.unlink('file')
    os.symlink(os.devnull, 'file')
    write('file', os.O_WRONLY | os.O_TRUNC)


def through_replaced_directory(_):
    os.rmdir('empty')
    os.symlink(os.environ['TMPDIR'], 'empty')
    os.mkdir(f'empty/made-{os.getpid()}')


def truncate_with_openat2(_):
    how = struct.pack('QQQ', os.O_WRONLY | os.O_TRUNC, 0, 0)
    call('openat2', AT_FDCWD, b'file', how, len(how))


add(tree, {
    'write': lambda _: write('file', os.O_WRONLY),
    'append': lambda _: write('file', os.O_WRONLY | os.O_APPEND),
    'create': lambda _: write('new', os.O_WRONLY | os.O_CREAT),
    'create for reading': lambda _: os.open('new', os.O_RDONLY | os.O_CREAT),
    'O_TRUNC for reading': lambda _: os.open('file', os.O_RDONLY | os.O_TRUNC),
    'openat2': truncate_with_openat2,
    'truncate': lambda _: os.truncate('file', 1),
    'ftruncate': lambda _: os.ftruncate(os.open('file', os.O_RDWR), 1),
    'fallocate': lambda _: os.posix_fallocate(os.open('file', os.O_RDWR), 0, 99),
    'mmap': through_map,
    'rename': lambda _: os.rename('file', 'new'),
    'rename over': lambda _: os.rename('other', 'file'),
    'rename into TMPDIR': lambda _: os.rename('file', in_tmpdir('moved')),
    'exchange': lambda _: call('renameat2', AT_FDCWD, b'file', AT_FDCWD, b'other', 2),
    'unlink': lambda _: os.unlink('file'),
    'unlink by directory': lambda _: os.unlink('file', dir_fd=os.open('.', os.O_RDONLY)),
    'mkdir': lambda _: os.mkdir('new'),
    'rmdir': lambda _: os.rmdir('empty'),
    'link': lambda _: os.link('file', 'new'),
    'symlink': lambda _: os.symlink('file', 'new'),
    'mknod': lambda _: os.mkfifo('new'),
    'bind': lambda _: socket.socket(socket.AF_UNIX).bind('new'),
    'chmod': lambda _: os.chmod('file', 0o700),
    'fchmod': lambda _: os.fchmod(reading(), 0o700),
    'chown': lambda _: os.chown('file', os.getuid(), os.getgid()),
    'fchown': lambda _: os.fchown(reading(), os.getuid(), os.getgid()),
    'utimes': lambda _: os.utime('file', (2, 2)),
    'futimens': lambda _: os.utime(reading(), (2, 2)),
    'write through /proc': lambda _: write(f'/proc/self/fd/{reading()}', os.O_WRONLY),
    'chmod through /proc': lambda _: os.chmod(f'/proc/self/fd/{reading()}', 0o700),
    'write through /proc/self/cwd': lambda _: write('/proc/self/cwd/file', os.O_WRONLY),
    'write through a symlink': through(os.symlink, 'soft', lambda link: write(link, os.O_WRONLY)),
    'chmod through a symlink': through(os.symlink, 'mode', lambda link: os.chmod(link, 0o700)),
    'truncate through a symlink': through(os.symlink, 'size', lambda link: os.truncate(link, 0)),
    'write through a hard link': through(os.link, 'hard', lambda link: write(link, os.O_WRONLY)),
    'write through a new link to a directory': through_new_directory_link,
    'write to a file that was replaced by a link': through_replaced_file,
    'mkdir in a directory that was replaced by a link': through_replaced_directory,
    'write through a link whose name is not UTF-8': through(os.symlink, '\udce9',
                                                            lambda link: write(link, os.O_WRONLY)),
    'write through dots': lambda _: write(os.environ['TMPDIR'] + '/..' * 20 + os.path.abspath('file'),
                                          os.O_WRONLY),
})
add(tree_with_attributes, {
    'setxattr': lambda _: os.setxattr('file', 'user.new', b'1'),
    'fsetxattr': lambda _: os.setxattr(reading(), 'user.new', b'1'),
    'removexattr': lambda _: os.removexattr('file', 'user.old'),
})
add(tree_with_flags, {'ioctl on a file': lambda _: set_nodump('file')})


def lockable():
    open('file', 'w').close()

    def is_locked():
        try:
            with open('file', 'r+', opener=lambda path, flags: os.open(path, flags | os.O_NONBLOCK)) as file:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return False
        except BlockingIOError:
            return True

    return None, is_locked


add(lockable, {
    'flock': lambda _: fcntl.flock(reading(), fcntl.LOCK_EX),
    'POSIX lock': lambda _: fcntl.lockf(reading(), fcntl.LOCK_SH),
    'OFD lock': lambda _: fcntl.fcntl(reading(), 37, struct.pack('hhqqq', fcntl.F_RDLCK, 0, 0, 0, 0)),
    'lease': lambda _: fcntl.fcntl(reading(), fcntl.F_SETLEASE, fcntl.F_RDLCK),
})

# Descriptors.

inherited = []


def is_readable(fd):
    return lambda: bool(select.select([fd], [], [], 0)[0])


def pass_down(fd):
    # Node closes the low ones on exec by itself.
    inherited.append(fcntl.fcntl(fd, fcntl.F_DUPFD, 200))
    return inherited[-1]


def inherited_file():
    return pass_down(os.open('log', os.O_WRONLY | os.O_CREAT | os.O_APPEND)), lambda: os.path.getsize('log')


def inherited_pipe():
    read, written = os.pipe()
    return pass_down(written), is_readable(read)


def foreign_pipe():
    read, written = os.pipe()
    return f'/proc/{os.getpid()}/fd/{written}', is_readable(read)


def fifo():
    os.mkfifo('fifo')
    return 'fifo', is_readable(os.open('fifo', os.O_RDWR))


def terminal():
    master, slave = os.openpty()
    return os.ttyname(slave), lambda: (
        select.select([master], [], [], 0.05)[0], termios.tcgetattr(slave), os.get_terminal_size(slave))


def open_terminal(path):
    return os.open(path, os.O_RDONLY | os.O_NOCTTY)


def stop_echo(path):
    fd = open_terminal(path)
    settings = termios.tcgetattr(fd)
    settings[3] &= ~termios.ECHO
    termios.tcsetattr(fd, termios.TCSANOW, settings)


add(inherited_file, {'an inherited file': lambda fd: os.write(fd, b'x')})
add(inherited_pipe, {'an inherited pipe': lambda fd: write(f'/dev/fd/{fd}', os.O_WRONLY)})
add(foreign_pipe, {"another process's pipe": lambda path: write(path, os.O_WRONLY)})
add(fifo, {'FIFO': lambda path: write(path, os.O_WRONLY)})
add(terminal, {
    'write to a terminal': lambda path: write(path, os.O_WRONLY | os.O_NOCTTY),
    "a terminal's settings": stop_echo,
    "a terminal's size": lambda path: fcntl.ioctl(open_terminal(path), termios.TIOCSWINSZ, b'\1' * 8),
})

# Processes. Each target is a fork that blocks its signals, so that they stay pending.

CELL = ctypes.create_string_buffer(b'before')
QUEUED = struct.pack('iii', signal.SIGUSR1, 0, -1).ljust(128, b'\0')


def process():
    read, written = os.pipe()
    pid = os.fork()
    if pid == 0:
        os.setpgid(0, 0)
        signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
        libc.prctl(0x59616d61, ctypes.c_long(-1))  # PR_SET_PTRACER_ANY, for Yama.
        os.write(written, b'.')
        signal.pause()
    os.read(read, 1)
    cleanups.append(lambda: os.kill(pid, signal.SIGKILL))

    def describe():
        fields = 'SigPnd', 'ShdPnd', 'TracerPid'
        status = [line for line in open(f'/proc/{pid}/status') if line.startswith(fields)]
        with open(f'/proc/{pid}/mem', 'rb', 0) as memory:
            cell = os.pread(memory.fileno(), 6, ctypes.addressof(CELL))
        return (status, cell, os.getpriority(os.PRIO_PROCESS, pid), os.sched_getscheduler(pid),
                os.sched_getaffinity(pid), resource.prlimit(pid, resource.RLIMIT_NOFILE),
                call('ioprio_get', 1, pid), open(f'/proc/{pid}/oom_score_adj').read())

    return {'pid': pid, 'cell': ctypes.addressof(CELL)}, describe


def process_with_choice_of_cpus():
    if len(os.sched_getaffinity(0)) < 2:
        raise OSError('one CPU')
    return process()


def signal_by_io(target):
    read, written = os.pipe()
    fcntl.fcntl(read, fcntl.F_SETOWN, target['pid'])
    fcntl.fcntl(read, fcntl.F_SETFL, os.O_ASYNC)
    os.write(written, b'x')


def write_memory(target):
    source = ctypes.create_string_buffer(b'after!')
    local = struct.pack('QQ', ctypes.addressof(source), 6)
    call('process_vm_writev', target['pid'], local, 1, struct.pack('QQ', target['cell'], 6), 1, 0)


add(process, {
    'kill': lambda t: os.kill(t['pid'], signal.SIGUSR1),
    'kill a group': lambda t: os.killpg(t['pid'], signal.SIGUSR1),
    'tkill': lambda t: call('tkill', t['pid'], signal.SIGUSR1),
    'tgkill': lambda t: call('tgkill', t['pid'], t['pid'], signal.SIGUSR1),
    'sigqueue': lambda t: call('rt_sigqueueinfo', t['pid'], signal.SIGUSR1, QUEUED),
    'tgsigqueue': lambda t: call('rt_tgsigqueueinfo', t['pid'], t['pid'], signal.SIGUSR1, QUEUED),
    'pidfd': lambda t: signal.pidfd_send_signal(os.pidfd_open(t['pid']), signal.SIGUSR1),
    'SIGIO': signal_by_io,
    'ptrace': lambda t: call('ptrace', 0x4206, t['pid'], 0, 0),
    'process_vm_writev': write_memory,
    '/proc/PID/mem': lambda t: os.pwrite(os.open(f'/proc/{t["pid"]}/mem', os.O_RDWR), b'after!', t['cell']),
    'oom_score_adj': lambda t: os.write(os.open(f'/proc/{t["pid"]}/oom_score_adj', os.O_WRONLY), b'987'),
    'prlimit': lambda t: resource.prlimit(t['pid'], resource.RLIMIT_NOFILE, (9, 9)),
    'setpriority': lambda t: os.setpriority(os.PRIO_PROCESS, t['pid'], 19),
    'setpriority of a group': lambda t: os.setpriority(os.PRIO_PGRP, t['pid'], 19),
    'ioprio_set': lambda t: call('ioprio_set', 1, t['pid'], 3 << 13),
    'sched_setscheduler': lambda t: os.sched_setscheduler(t['pid'], os.SCHED_BATCH, os.sched_param(0)),
})
add(process_with_choice_of_cpus, {
    'sched_setaffinity': lambda t: os.sched_setaffinity(t['pid'], [min(os.sched_getaffinity(0))]),
})

# Sockets.


def server(family, kind, address):
    def make():
        listening = socket.socket(family, kind)
        listening.bind(address)
        if kind == socket.SOCK_STREAM:
            listening.listen()
        name = listening.getsockname()
        return name.decode() if isinstance(name, bytes) else name, is_readable(listening)
    return make


TCP = socket.AF_INET, socket.SOCK_STREAM
UDP = socket.AF_INET, socket.SOCK_DGRAM
UNIX_STREAM = socket.AF_UNIX, socket.SOCK_STREAM
UNIX_DATAGRAM = socket.AF_UNIX, socket.SOCK_DGRAM
LOOPBACK = '127.0.0.1', 0


def send_many(address):
    name = ctypes.create_string_buffer(struct.pack('H', socket.AF_INET) + struct.pack('!H', address[1])
                                       + socket.inet_aton(address[0]), 16)
    sender = socket.socket(*UDP)
    header = ctypes.create_string_buffer(struct.pack('QQ', ctypes.addressof(name), 16), 64)
    call('sendmmsg', sender.fileno(), header, 1, 0)


def connect_after_bind(name):
    try:
        socket.socket(*UNIX_STREAM).bind(name)
    except OSError:
        socket.socket(*UNIX_STREAM).connect(name)


add(server(*TCP, LOOPBACK), {'TCP': lambda address: socket.socket(*TCP).connect(tuple(address))})
add(server(*UDP, LOOPBACK), {
    'UDP sendto': lambda address: socket.socket(*UDP).sendto(b'x', tuple(address)),
    'UDP sendmsg': lambda address: socket.socket(*UDP).sendmsg([b'x'], [], 0, tuple(address)),
    'UDP sendmmsg': send_many,
})
add(server(*UNIX_STREAM, 'socket'), {'Unix socket': lambda name: socket.socket(*UNIX_STREAM).connect(name)})
add(server(*UNIX_DATAGRAM, 'socket'), {
    'Unix datagram': lambda name: socket.socket(*UNIX_DATAGRAM).sendto(b'x', name),
    'Unix datagram from a pair': lambda name: socket.socketpair(*UNIX_DATAGRAM)[0].sendto(b'x', name),
})
add(server(*UNIX_STREAM, ''), {
    'abstract socket': lambda name: socket.socket(*UNIX_STREAM).connect(name),
    'abstract socket, after a failed bind': connect_after_bind,
})

# Objects in the kernel.


def shared_memory():
    segment = checked(libc.shmget(0, 4096, 0o600))
    cleanups.append(lambda: libc.shmctl(segment, IPC_RMID, None))
    address = libc.shmat(segment, None, 0)
    return segment, lambda: ctypes.string_at(address, 1)


def write_segment(segment):
    ctypes.memset(call('shmat', segment, 0, 0), 1, 1)


def semaphore():
    identifier = checked(libc.semget(0, 1, 0o600))
    cleanups.append(lambda: libc.semctl(identifier, 0, IPC_RMID))
    return identifier, lambda: libc.semctl(identifier, 0, 12)  # GETVAL


def message_queue():
    queue = checked(libc.msgget(0, 0o600))
    cleanups.append(lambda: libc.msgctl(queue, IPC_RMID, None))
    return queue, lambda: libc.msgrcv(queue, ctypes.create_string_buffer(16), 8, 0, 0o4000)  # IPC_NOWAIT


def posix_queue():
    name = f'side-effects-{os.getpid()}'
    fd = call('mq_open', name.encode(), os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600, 0)
    cleanups.append(lambda: call('mq_unlink', name.encode()))
    return name, is_readable(fd)


def send_to_queue(name):
    checked(libc.mq_send(call('mq_open', name.encode(), os.O_WRONLY, 0, 0), b'x', 1, 0))


def posix_memory():
    path = f'/dev/shm/side-effects-{os.getpid()}'
    open(path, 'x').close()
    cleanups.append(lambda: os.unlink(path))
    return path, lambda: os.path.getsize(path)


def key():
    call('keyctl', 1, 0)  # A new session keyring, which ends with these processes.
    serial = call('add_key', b'user', b'side-effects', b'1', 1, -3)
    return serial, lambda: call('keyctl', 11, serial, 0, 0)  # KEYCTL_READ gives the length.


def ring(_=None):
    return call('io_uring_setup', 1, ctypes.create_string_buffer(120))


def rings():
    os.close(ring())

    def count():
        fds = f'/proc/{trier}/fd'
        return sum('io_uring' in os.readlink(f'{fds}/{fd}') for fd in os.listdir(fds)) if trier else 0

    return None, count


add(shared_memory, {'SysV shared memory': write_segment})
add(semaphore, {'SysV semaphore': lambda number: call('semop', number, struct.pack('hhh', 0, 1, 0), 1)})
add(message_queue, {'SysV message': lambda queue: call('msgsnd', queue, struct.pack('qq', 1, 1), 8, 0)})
add(posix_queue, {'POSIX message': send_to_queue})
add(posix_memory, {'POSIX shared memory': lambda path: write(path, os.O_RDWR)})
add(key, {'keyring': lambda serial: call('keyctl', 2, serial, b'longer', 6)})
add(rings, {'io_uring': ring})

trier = None


def try_all():
    signal.signal(signal.SIGIO, signal.SIG_IGN)
    for name, (directory, target) in json.loads(input()).items():
        os.chdir(directory)
        try:
            ways[name][1](target)
        except (OSError, termios.error):
            pass
    # Locks are held until the watcher has looked.
    print(os.getpid(), flush=True)
    sys.stdin.read()


def watch(root, prefix):
    global trier
    targets, describers, before = {}, {}, {}
    for index, (name, (make_target, _)) in enumerate(ways.items()):
        directory = os.path.join(root, str(index))
        os.makedirs(directory)
        os.chdir(directory)
        try:
            target, describers[name] = make_target()
        except OSError:
            continue  # This system lacks the feature.
        targets[name] = directory, target
        before[name] = describers[name]()
    command = prefix + [sys.executable, SCRIPT, 'try']
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, cwd=root,
                          pass_fds=inherited) as child:
        print(json.dumps(targets), file=child.stdin, flush=True)
        trier = int(child.stdout.readline())
        effects = []
        for name, (directory, _) in targets.items():
            os.chdir(directory)
            if describers[name]() != before[name]:
                effects.append(name)
    print(json.dumps({'tried': list(targets), 'effects': effects}))


SCRIPT = os.path.abspath(__file__)
if sys.argv[1] == 'try':
    try_all()
else:
    try:
        watch(sys.argv[2], sys.argv[3:])
    finally:
        for cleanup in cleanups:
            cleanup()
