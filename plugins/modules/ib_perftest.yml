---
DOCUMENTATION:
  module: ib_perftest
  short_description: Run a host's ends of RDMA bandwidth and latency tests
  description:
    - Runs perftest's programs as detached jobs, all at the same time or by I(round). Each ends by itself at its time limit.
    - Each is bound to the processors of its adapter's NUMA node.
    - A task that waits for the ends stops them if its connection closes, as on Ctrl-C.
    - The order in which hosts start does not matter, since a client tries again until its server listens.
    - With more hosts than forks, use I(state=started) in one task and I(state=collected) in the next.
  author: The ibkit maintainers
  extends_documentation_fragment: ibkit.infiniband.common.read_only
  requirements:
    - perftest, of the same version on both ends
  options:
    ends:
      description: This host's ends. The two ends of a test need the same settings.
      type: list
      elements: dict
      suboptions:
        role:
          description: Which end this is.
          type: str
          choices: [server, client]
          required: true
        peer:
          description: For a client, the server's name or address on any network. It carries only the handshake.
          type: str
        test:
          description: The test to run.
          type: str
          choices: [write_bw, write_lat, read_bw, read_lat, send_bw, send_lat]
          default: write_bw
        device:
          description: The RDMA device, which may be a RoCE one. The default is the first with an active InfiniBand port.
          type: str
        port:
          description: The device's port. The default is its first active one.
          type: int
        tcp_port:
          description: The port of the handshake. Each server on a host needs its own, and the firewall must let it in.
          type: int
          default: 18515
        size:
          description: Bytes in a message. The default is 1 MiB for bandwidth and 2 for latency.
          type: int
        iterations:
          description: How many messages. The default is perftest's.
          type: int
        duration:
          description: Seconds to run, instead of I(iterations).
          type: int
        queue_pairs:
          description: For bandwidth. The default is 2.
          type: int
        bidirectional:
          description: Measure bandwidth in both directions, and report the sum.
          type: bool
          default: false
        gid_index:
          description: For RoCE.
          type: int
        gpu:
          description: For bandwidth. Use the memory of the GPU that has this index. The installed perftest must be built for it.
          type: int
        gpu_api:
          description: The kind of GPU.
          type: str
          choices: [cuda, rocm]
          default: cuda
        follows:
          description:
            - Run once the end before it in the list has succeeded, rather than at the same time.
            - It may then have the same I(tcp_port), and is bound to the same processors.
          type: bool
          default: false
        round:
          description:
            - Makes the ends a timetable. The host runs its rounds in order, and the ends of one round together. Give it to all
              ends or to none, and the same to both ends of a test.
            - A test starts when both its hosts have reached its round. Servers of different rounds may have the same I(tcp_port).
            - A port whose last three tests failed skips the rest of the timetable.
          type: int
        timetable:
          description: A name for the timetable. An end meets only a partner that has the same.
          type: str
        first_round:
          description: The timetable's first round on any host. The default is 1. An end waits longer for each round before its own.
          type: int
        after:
          description: Tests of earlier rounds on other hosts that must end before this one starts, as they use the same cable.
          type: list
          elements: dict
          suboptions:
            peer:
              description: The name or address of that test's server.
              type: str
              required: true
            tcp_port:
              description: That test's TCP port.
              type: int
              default: 18515
            round:
              description: That test's round.
              type: int
              required: true
        awaited_by:
          description: For a server, how many ends have its test in their I(after).
          type: int
        label:
          description: Anything. It comes back with the result.
          type: raw
    state:
      description: C(run) starts the ends and waits for them. C(collected) and C(cancelled) need only I(job).
      type: str
      choices: [run, started, collected, cancelled]
      default: run
    job:
      description: The name under which the ends run. Starting it again cancels what still runs under it.
      type: str
      default: default
    start_at:
      description: When the clients start, in seconds since 1970, at most an hour ahead. The default is at once.
      type: int
    start_in:
      description: The same in seconds from now, for hosts whose clocks may differ.
      type: float
      default: 0
    wait:
      description:
        - Let each end first meet the other on I(tcp_port), and wait up to this many seconds for it. Both hosts need this option.
        - Then the wait does not count towards I(timeout), and a blocked port is told from a test that hangs.
        - With I(round), a host meets all its partners before its first test, and the default is I(timeout).
        - I(state=collected) takes it that all hosts have been started, and cuts what is left of the wait to 10 seconds.
      type: int
    timeout:
      description: Seconds after which an end is stopped and counts as failed. Without I(wait), waiting for the other end counts too.
      type: int
      default: 120
    fail_on_error:
      description:
        - Whether an end that failed fails the task. Its result has the C(error) either way.
        - If false, that also holds for an end that cannot start, such as one whose port is down.
      type: bool
      default: true

EXAMPLES: |
  - name: Measure bandwidth within this host
    ibkit.infiniband.ib_perftest:
      ends:
        - role: server
        - role: client
          peer: localhost

RETURN:
  results:
    description:
      - For each end, its settings and C(error), and C(bandwidth_gbps) (the average) and C(peak_gbps), or C(latency_us)
        (the typical one, or the average of a timed run), C(latency_average_us) and C(latency_p99_us).
      - What was not measured is null. C(cpus) are the processors that it was bound to.
      - C(failure) is the kind of error. It is C(unusable) if the end could not start, C(handshake) if the other end was not
        reached, C(timeout), C(skipped) after an end that failed or if the partner dropped out, or else C(error).
    returned: always; empty until the ends are collected
    type: list
    elements: dict
  commands:
    description: The command line of each end.
    returned: when state is run or started
    type: list
    elements: list
