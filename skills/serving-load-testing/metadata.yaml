format: 1
owner: maintainers
acceptance: {state: proposed, owner: maintainers}
authorship: {human_only: false, ai_assisted: true}
references:
  serving-under-load:
    version: 1.2.0
    status: candidate
    empirical: not_run
    scope: general
    matrix:
      section: Serving under load
      layers: [accelerator]
      stages: [observe, diagnose, configure, verify]
    applicability:
      use_when: A model server is about to be load-tested, or such a test's figures believed.
      prerequisites: A server that you may load, and the lengths and rates of its real traffic.
      failure_modes: Its flags are those of one version of vLLM, whose command our tests do not run. The probe uses a stand-in for a server.
claims:
  # Serving under load
  serve-closed-loop: {check: closed-loop}
  serve-closed-loop-ratio: {advice: the probe sets the stall's length and how many requests arrive during it}
  serve-default-rate: {source: vllm-0.35.0-serve, at: {lines: 1821-1827}}
  serve-poisson: {source: vllm-0.35.0-serve, at: {lines: 1830-1839}}
  serve-concurrency-cap: {source: vllm-0.35.0-serve, at: {lines: 1754-1764}}
  serve-client-queue: {source: vllm-0.35.0-benchmarking, at: {lines: '835'}}
  serve-client-remedies: {advice: each removes a limit that is the client's and not the server's}
  serve-effective-latency: {source: aiperf-0.13.0-latency, at: {lines: 127-133}}
  serve-warm-ups: {source: vllm-0.35.0-serve, at: {lines: 1856-1862}}
  serve-what-to-report: {advice: a server can improve any one of these at the cost of another}
  serve-which-first-token: {advice: a user may see nothing until the reasoning ends}
  serve-overload: {advice: "above capacity each request finds a longer queue than the last"}
  serve-own-lengths: {advice: 'the prompt sets the work of prefill, and the output that of decode'}
  serve-tail-samples: {advice: "a percentile is set by the few samples beyond it, and a mean of percentiles is not a percentile"}
  serve-goodput: {source: vllm-0.35.0-serve, at: {lines: 713-716}}
  serve-goodput-flag: {source: vllm-0.35.0-serve, at: {lines: 1946-1953}}
  serve-goodput-rate: {source: vllm-0.35.0-serve, at: {lines: '803'}}
  serve-hit-rate: {advice: the counters also hold what came before the run}
  serve-waiting: {source: vllm-0.35.0-metrics, at: {lines: '57'}}
  serve-preemption: {source: vllm-0.35.0-tuning, at: {lines: 67-69}}
  serve-preemption-remedy: {source: vllm-0.35.0-tuning, at: {lines: 76-79}}
  serve-same-seed: {source: vllm-0.35.0-benchmarking, at: {lines: 192-196}}
  serve-slow-client: {advice: the client's own delays fall inside the times that it measures}
  serve-speculative-rate: {advice: checking drafts takes compute that a busy server may not have to spare}
  serve-vary-seed: {source: vllm-0.35.0-benchmarking, at: {lines: 197-198}}
  serve-verify-client: {advice: a client that falls behind tests a lower rate than it reports}
  serve-verify-counts: {advice: a forced length makes the right total known beforehand}
  serve-cache-counters: {source: vllm-0.35.0-metrics, at: {lines: 28-29}}
  serve-choose-loop: {advice: independent users keep arriving while the server is slow}
  serve-choose-slos: {advice: objectives that are chosen afterwards can favour either server}
  serve-count-tokens: {source: vllm-0.35.0-serve, at: {lines: 660-675}}
  serve-itl-gaps: {source: vllm-0.35.0-benchmarking, at: {lines: 226-230}}
  serve-load-symptoms: {advice: a wait before the first token and a wait between tokens have different causes}
  serve-loop: {advice: 'a record lets anyone judge the result again, and two changes at once hide which one helped'}
  serve-loop-terms: {advice: 'these are the usual terms, for whether answers govern arrivals'}
  serve-match-hit-rate: {advice: 'a hit skips part of prefill, so the hit rate sets how much work the server does'}
  serve-network-share: {advice: 'a light load does not queue, so what differs is the way to the server'}
  serve-reasoning: {source: aiperf-0.13.0-first-output, at: {lines: 23-26}}
  serve-rising-rates: {advice: latency at one rate says little about the next}
  serve-rules: {advice: 'each sums up a part of the references, which give the reasons and the evidence'}
  serve-same-load: {advice: a lighter load would end preemption by itself}
  serve-speculative-regime: {source: vllm-0.35.0-speculative, at: {lines: '3'}}
  serve-speculative-verify: {advice: 'one chunk can hold several accepted tokens, so ITL can rise while tokens come faster'}
  serve-symptoms: {advice: each row sums up the section that it links}
  serve-acceptance: {source: vllm-0.35.0-serve, at: {lines: 1227-1229}}
  serve-bundling: {advice: the same time is divided by fewer chunks than tokens}
  serve-real-prompts: {advice: "acceptance depends on how predictable the generated text is"}
  serve-event-loop: {source: aiperf-0.13.0-event-loop, at: {lines: 22-33}}
  serve-example: {advice: beyond its capacity a server stays busy while its queue makes most requests late}
  serve-from-due: {advice: a user would also have waited while the request was held back}
  serve-two-clients: {advice: "the server sees the same load, so only the client has changed"}
  serve-use-usage: {advice: 'a chunk may hold several tokens, or none'}
  # Added for skills/serving-load-testing/references/serving-under-load.md

  # Added for skills/serving-load-testing/SKILL.md
