format: 1
owner: maintainers
acceptance: {state: proposed, owner: maintainers}
authorship: {human_only: false, ai_assisted: true}
references:
  data-and-storage:
    version: 1.1.0
    status: candidate
    empirical: not_run
    scope: general
    matrix:
      section: The machine around the GPU
      layers: [host-memory, storage]
      stages: [observe, profile, diagnose, configure, optimise, verify]
    applicability:
      use_when: The GPU waits for batches or copies, or a load from disk is about to be timed.
      prerequisites: A loop that can be run on its real data. Dropping a file from the page cache needs Linux.
      failure_modes: Network filesystems and virtual disks have caches of their own. Object stores and GPUDirect Storage are not covered.
  host:
    version: 1.1.0
    status: candidate
    empirical: not_run
    scope: general
    matrix:
      section: The machine around the GPU
      layers: [host-memory, os]
      stages: [observe, diagnose, configure, verify]
    applicability:
      use_when: The GPU waits for the CPU, or a job is slower in a container or on one socket.
      prerequisites: A PyTorch program that can be traced. The commands for limits and NUMA need Linux.
      failure_modes: The effects depend on the CPU. No probe covers garbage collection, container limits or NUMA.
  several-gpus:
    version: 1.1.0
    status: candidate
    empirical: not_run
    scope: general
    matrix:
      section: The machine around the GPU
      layers: [network]
      stages: [observe, profile, diagnose, configure, optimise, verify]
    applicability:
      use_when: Communication is about to be timed, or more GPUs do not give more speed.
      prerequisites: Two or more GPUs with NCCL, and a trace from each rank.
      failure_modes: Nothing in it was measured on several GPUs or over a network. Its script has run with NCCL on one rank only.
claims:
  # Data and storage
  data-resident-batch: {advice: "that run does the same GPU work with no reading, decoding or copying"}
  data-pinned-bandwidth: {source: cuda-runtime-13.5.76, at: {lines: 4764-4769}}
  data-pageable-cost: {check: pageable-copy}
  data-pin-memory: {source: torch-2.16.0-loader, at: {lines: 177-180}}
  data-non-blocking: {source: torch-2.16.0-tensor-docs, at: {lines: 1381-1383}}
  data-pin-sparingly: {source: cuda-runtime-13.5.76, at: {lines: 4774-4777}}
  data-no-workers: {source: torch-2.16.0-loader, at: {lines: 171-173}}
  data-starved: {check: starved-loader}
  data-starved-ratio: {advice: 'the probe sets both the step''s time and the loader''s, and without workers they add up'}
  data-worker-count: {advice: "together the workers must finish one batch in the time of one step"}
  data-persistent: {source: torch-2.16.0-loader, at: {lines: 203-205}}
  data-prefetch: {source: torch-2.16.0-loader, at: {lines: 198-202}}
  data-page-cache: {check: page-cache}
  data-read-counters: {source: psutil-7.2.2, at: {lines: 1454-1457}}
  data-record-stream: {source: torch-2.16.0-tensor-docs, at: {lines: 4014-4026}}
  data-other-caches: {advice: "the call asks only this kernel to drop pages that it can read again from elsewhere"}
  data-mmap: {source: torch-2.16.0-serialization, at: {lines: 1388-1393}}
  data-dummy-weights: {source: vllm-0.35.0-troubleshooting, at: {lines: 18-19}}
  data-local-disk: {source: vllm-0.35.0-troubleshooting, at: {lines: 15-16}}
  data-eager-load: {source: vllm-0.35.0-load, at: {lines: 64-77}}
  data-compile-cache: {source: vllm-0.35.0-tuning, at: {lines: '23'}}
  data-copy-stream: {advice: 'work on one stream runs in order, so a copy can overlap only another stream''s kernels'}
  # The host
  host-launches: {check: launches}
  host-graph-limits: {advice: "a replay runs only what was captured, and none of the Python around it"}
  host-graph-warm-up: {source: torch-2.16.0-graphs, at: {lines: 1755-1768}}
  host-graph-inputs: {source: torch-2.16.0-graphs, at: {lines: 1886-1893}}
  host-item: {check: hidden-sync}
  host-nonzero: {source: torch-2.16.0-docs, at: {lines: 8673-8674}}
  host-sync-debug: {source: torch-2.16.0-cuda, at: {symbol: set_sync_debug_mode}}
  host-empty-cache: {source: torch-2.16.0-memory, at: {symbol: empty_cache}}
  host-allocation-cost: {check: allocator}
  host-allocator-stats: {source: torch-2.16.0-memory, at: {lines: 307-312}}
  host-binding-inherited: {advice: on Linux a new thread or process starts with the affinity of the thread that made it}
  host-loading-mode: {source: cuda-13.5-driver, at: {lines: 7956-7959}}
  host-lazy-latency: {source: cuda-13.5-driver, at: {lines: 8021-8025}}
  host-gc-pause: {advice: "a full collection visits every tracked object while it holds the interpreter"}
  host-gc-freeze: {source: vllm-0.35.0-gc, at: {symbol: freeze_gc_heap}}
  host-usable-cpus: {source: joblib-1.6.0, at: {lines: 81-92}}
  host-thread-pool: {source: torch-2.16.0-timer, at: {lines: 166-171}}
  host-limits-table: {advice: "a launching thread that is throttled, descheduled or swapped out leaves the GPU idle"}
  host-torchrun-threads: {source: torch-2.16.0-run, at: {lines: 980-990}}
  host-vllm-cores: {source: vllm-0.35.0-tuning, at: {lines: 522-530}}
  host-numa: {source: vllm-0.35.0-tuning, at: {lines: 191-193}}
  host-numa-binding: {source: torch-2.16.0-numa, at: {lines: 44-53}}
  host-numa-mapping: {advice: the launcher binds a worker before it has chosen its GPU}
  # Several GPUs
  ranks-enqueued: {source: nccl-2.32.7, at: {lines: 538-543}}
  ranks-barrier: {source: torch-2.16.0-c10d, at: {lines: 6459-6462}}
  ranks-late: {check: slowest-rank}
  ranks-log-line: {source: nccl-2.30.7-net, at: {lines: 323-332}}
  ranks-straggler: {advice: "no rank can finish an all-reduce before the last one has joined it"}
  ranks-bus-all-reduce: {source: deepspeed-0.20.3, at: {lines: 47-49}}
  ranks-bus-all-gather: {source: deepspeed-0.20.3, at: {lines: 43-46}}
  ranks-bus-broadcast: {source: deepspeed-0.20.3, at: {lines: 50-52}}
  ranks-units: {source: deepspeed-0.20.3, at: {lines: 47-62}}
  ranks-above-link: {advice: "it is computed from the time and a model of the traffic, not counted on a wire"}
  ranks-transport: {source: vllm-0.35.0-parallelism, at: {lines: '219'}}
  ranks-interface: {source: vllm-0.35.0-troubleshooting, at: {lines: 125-130}}
  ranks-no-nvlink: {source: vllm-0.35.0-parallelism, at: {lines: '23'}}
  ranks-buckets: {source: torch-2.16.0-ddp, at: {lines: 712-717}}
  ranks-no-sync: {source: torch-2.16.0-ddp, at: {lines: 1696-1702}}
  ranks-overlap-cost: {advice: "a collective's kernels take multiprocessors and memory bandwidth too"}
  ranks-weak-scaling: {advice: "a larger batch changes the optimisation as well as the speed"}
  system-utilization: {source: nvml-13.5, at: {lines: 239-247}}
  system-utilization-reading: {advice: 'the figure counts time in which any kernel ran, however small'}
  bind-one-cpu: {source: hwloc-2.15-manual, at: {page: '141:1472-1907'}}
