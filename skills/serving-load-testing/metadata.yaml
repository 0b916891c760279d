format: 1
owner: maintainers
acceptance: {state: proposed, owner: maintainers}
authorship: {human_only: false, ai_assisted: true}
references:
  serving-under-load:
    version: 1.1.0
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
  serve-effective-latency: {source: aiperf-0.13.0-latency, at: {lines: 127-133}}
  serve-warm-ups: {source: vllm-0.35.0-serve, at: {lines: 1856-1862}}
  serve-overload: {advice: "above capacity each request finds a longer queue than the last"}
  serve-tail-samples: {advice: "a percentile is set by the few samples beyond it, and a mean of percentiles is not a percentile"}
  serve-goodput: {source: vllm-0.35.0-serve, at: {lines: 713-716}}
  serve-goodput-flag: {source: vllm-0.35.0-serve, at: {lines: 1946-1953}}
  serve-goodput-rate: {source: vllm-0.35.0-serve, at: {lines: '803'}}
  serve-waiting: {source: vllm-0.35.0-metrics, at: {lines: '57'}}
  serve-preemption: {source: vllm-0.35.0-tuning, at: {lines: 67-69}}
  serve-preemption-remedy: {source: vllm-0.35.0-tuning, at: {lines: 76-79}}
  serve-same-seed: {source: vllm-0.35.0-benchmarking, at: {lines: 192-196}}
  serve-vary-seed: {source: vllm-0.35.0-benchmarking, at: {lines: 197-198}}
  serve-cache-counters: {source: vllm-0.35.0-metrics, at: {lines: 28-29}}
  serve-count-tokens: {source: vllm-0.35.0-serve, at: {lines: 660-675}}
  serve-itl-gaps: {source: vllm-0.35.0-benchmarking, at: {lines: 226-230}}
  serve-reasoning: {source: aiperf-0.13.0-first-output, at: {lines: 23-26}}
  serve-speculative-regime: {source: vllm-0.35.0-speculative, at: {lines: '3'}}
  serve-acceptance: {source: vllm-0.35.0-serve, at: {lines: 1227-1229}}
  serve-real-prompts: {advice: "acceptance depends on how predictable the generated text is"}
  serve-event-loop: {source: aiperf-0.13.0-event-loop, at: {lines: 22-33}}
  serve-two-clients: {advice: "the server sees the same load, so only the client has changed"}
