# The source of the Grafana dashboards. After a change, run generate.py.
# A panel is a `stat`, `lines` by their legends, or the `quantiles` of a histogram.
# `[]` stands for Grafana's rate interval, and every deputy_ metric is limited to the chosen namespace.

traffic:
  title: traffic and latency
  about: What clients ask for, how long they wait, and how busy the processes are.
  rows:
    - - title: Turns
        about: Finished in the chosen period, background work included.
        unit: short
        stat: round(sum(increase(deputy_turns_total[$__range])))
      - title: Failed
        about: The share of clients' turns that ended in an error, in the chosen period.
        unit: percentunit
        red_from: 0.1
        stat: sum(increase(deputy_turn_seconds_count{outcome="failed"}[$__range])) / sum(increase(deputy_turn_seconds_count[$__range]))
      - title: First word, p95
        about: Of streamed turns in the chosen period.
        unit: s
        stat: histogram_quantile(0.95, sum by (le) (increase(deputy_first_word_seconds_bucket[$__range])))
      - title: Open streams
        about: Clients that are following a turn now.
        unit: short
        stat: sum(deputy_open_streams)
    - - title: Turns by outcome
        about: "`stop` is a whole answer, and `held` waits for a confirmation."
        unit: ops
        lines:
          "{{outcome}}": sum by (outcome) (rate(deputy_turns_total[]))
      - title: Busiest agents and workflows
        about: Turns of the top ten. Names that begin with `deputy.` are Deputy's own work.
        unit: ops
        lines:
          "{{workflow}}": topk(10, sum by (workflow) (rate(deputy_turns_total[])))
      - title: Refused for overload
        about: Answered 503 because too many turns, slot-seekers or operations were waiting.
        unit: reqps
        lines:
          "{{reason}}": sum by (reason) (rate(deputy_turns_refused_total[]))
    - - title: Time to first word
        about: Of streamed turns, at the gateway. It includes the queue and the model, and reasoning counts as words.
        unit: s
        quantiles: deputy_first_word_seconds_bucket
      - title: Turn duration
        about: From accepting a turn to its end, at the gateway.
        unit: s
        quantiles: deputy_turn_seconds_bucket
      - title: Turns in progress
        about: Turns queue once those running reach the sum of DEPUTY_MAX_RUNS.
        unit: short
        lines:
          open streams: sum(deputy_open_streams)
          running: sum(deputy_running_turns)
          queued: sum(max by (namespace, stream) (deputy_queue_waiting{queue="orchestrator"}))
    - - title: HTTP requests by status
        about: Probes are left out. A stream that fails after it has begun still counts as 200.
        unit: reqps
        lines:
          "{{status}}": sum by (status) (rate(deputy_http_request_seconds_count{route!~"/healthz|/readyz"}[]))
      - title: HTTP duration by route, p95
        about: Until the response's last byte.
        unit: s
        lines:
          "{{route}}": histogram_quantile(0.95, sum by (le, route) (rate(deputy_http_request_seconds_bucket{route!~"/healthz|/readyz"}[]))) > 0
      - title: Errors logged
        about: Log lines at the level `error`. Each has a traceback.
        unit: ops
        lines:
          "{{service}}": sum by (service) (rate(deputy_errors_logged_total[]))
    - - title: CPU of the busiest replica
        about: A process can use about one core. Add replicas before it does.
        unit: percentunit
        lines:
          "{{service}}": max by (service) (rate(process_cpu_seconds_total[]) and deputy_bus_connected)
      - title: Memory of the largest replica
        about: Resident memory.
        unit: bytes
        lines:
          "{{service}}": max by (service) (process_resident_memory_bytes and deputy_bus_connected)
      - title: Event-loop lag, p99
        about: How late a timer fires. Everything that the process does is delayed as much.
        unit: s
        lines:
          "{{service}}": histogram_quantile(0.99, sum by (le, service) (rate(deputy_event_loop_lag_seconds_bucket[])))

models:
  title: models and cost
  about: Calls to model backends. Costs are estimates, and the audit log has them by user and agent.
  rows:
    - - title: Cost
        about: In the chosen period, from list prices or AI_PRICE.
        unit: currencyUSD
        stat: sum(increase(deputy_model_cost_dollars_total[$__range]))
      - title: Tokens
        about: Input and output in the chosen period.
        unit: short
        stat: round(sum(increase(deputy_model_tokens_total[$__range])))
      - title: Tokens with no price
        about: These are missing from the cost. Local models and embeddings have no price.
        unit: short
        stat: round(sum(increase(deputy_model_unpriced_tokens_total[$__range])))
      - title: Failed calls
        about: The share that failed after every retry and backup, in the chosen period.
        unit: percentunit
        red_from: 0.2
        stat: sum(increase(deputy_model_call_seconds_count{outcome="failed"}[$__range])) / sum(increase(deputy_model_call_seconds_count[$__range]))
    - - title: Calls
        about: Chat and embedding calls. A call and its retries count as one.
        unit: ops
        lines:
          "{{model}}": sum by (model) (rate(deputy_model_call_seconds_count[])) > 0
      - title: Failed calls by model
        about: The share of each model's calls. One that its client stopped is not a failure.
        unit: percentunit
        lines:
          "{{model}}": sum by (model) (rate(deputy_model_call_seconds_count{outcome="failed"}[])) / (sum by (model) (rate(deputy_model_call_seconds_count[])) > 0)
      - title: Call duration, p95
        about: Of calls that succeeded, until the last word.
        unit: s
        lines:
          "{{model}}": histogram_quantile(0.95, sum by (le, model) (rate(deputy_model_call_seconds_bucket{outcome="ok"}[]))) > 0
    - - title: Cost an hour
        about: What an hour at this rate would cost.
        unit: currencyUSD
        lines:
          "{{model}}": 3600 * sum by (model) (rate(deputy_model_cost_dollars_total[])) > 0
      - title: Tokens a minute
        about: Compare these with the provider's rate limits.
        unit: short
        lines:
          "{{model}} {{direction}}": 60 * sum by (model, direction) (rate(deputy_model_tokens_total[])) > 0
      - title: Input read from the provider's cache
        about: A fall can mean that the start of a prompt now changes from turn to turn.
        unit: percentunit
        lines:
          "{{model}}": sum by (model) (rate(deputy_model_cached_tokens_total[])) / (sum by (model) (rate(deputy_model_tokens_total{direction="input"}[])) > 0)

tools:
  title: tools and approvals
  about: Operations by people, models and workflows, the plans that wait for a person, and access checks.
  rows:
    - - title: Plans waiting
        about: Held now, in every environment.
        unit: short
        stat: sum(max by (namespace) (deputy_plans_waiting))
      - title: Longest wait
        about: Of the plans that are held now. One expires after DEPUTY_PLAN_SECONDS.
        unit: s
        stat: max(deputy_plan_age_seconds)
      - title: Time to a decision, median
        about: Of plans that were approved or rejected in the chosen period.
        unit: s
        stat: histogram_quantile(0.5, sum by (le) (increase(deputy_plan_decision_seconds_bucket[$__range])))
      - title: Tool calls denied
        about: Calls by models and workflows that their user had no right to, in the chosen period.
        unit: short
        stat: round(sum(increase(deputy_operations_total{by!="person", status="403"}[$__range]))) or vector(0)
    - - title: Plans an hour
        about: Those held, and how they ended, over the hour before each point.
        unit: short
        lines:
          held: sum(increase(deputy_plans_held_total[1h]))
          "{{status}}": sum by (status) (increase(deputy_plans_decided_total[1h]))
      - title: Plans waiting over time
        about: A steady climb means that nobody is deciding them.
        unit: short
        lines:
          waiting: sum(max by (namespace) (deputy_plans_waiting))
      - title: Access checks
        about: Decided for guarded applications. `no_rule` means that no resource matches the path.
        unit: reqps
        lines:
          "{{result}}": sum by (result) (rate(deputy_access_checks_total[]))
    - - title: Operations by caller
        about: A person through the API or the console, a model as a tool, or a workflow's node.
        unit: ops
        lines:
          "{{by}}": sum by (by) (rate(deputy_operations_total[]))
      - title: Busiest tools
        about: The ten that models and workflows call most. `unknown` is a tool that does not exist.
        unit: ops
        lines:
          "{{operation}}": topk(10, sum by (operation) (rate(deputy_operations_total{by!="person"}[])) > 0)
      - title: Operations that failed
        about: The ten commonest, with their HTTP status.
        unit: ops
        lines:
          "{{operation}} {{status}}": topk(10, sum by (operation, status) (rate(deputy_operations_total{status!="200"}[])) > 0)
    - - title: Operation duration
        about: In the toolrunner, with the wait for the environment's earlier writes.
        unit: s
        quantiles: deputy_operation_seconds_bucket
      - title: Slowest operations, p95
        about: The top ten.
        unit: s
        lines:
          "{{operation}}": topk(10, histogram_quantile(0.95, sum by (le, operation) (rate(deputy_operation_seconds_bucket[]))) > 0)
      - title: Sandbox jobs
        about: Scripts, requests and MCP calls, with `ok` or the error's code.
        unit: ops
        lines:
          "{{kind}} {{outcome}}": sum by (kind, outcome) (rate(deputy_sandbox_jobs_total[]))

bus:
  title: the bus
  about: The queues in NATS, and each process's connection.
  rows:
    - - title: Dead letters
        about: Messages that were given up on. `deputy dead-letters list` shows them.
        unit: short
        red_from: 1
        stat: sum(max by (namespace) (deputy_dead_letters))
      - title: Oldest wait
        about: In any queue.
        unit: s
        red_from: 60
        stat: max(deputy_queue_age_seconds)
      - title: Processes cut off
        about: Running, and not connected to NATS.
        unit: short
        red_from: 1
        stat: sum(1 - deputy_bus_connected)
      - title: Orchestrators' capacity in use
        about: Running turns against DEPUTY_MAX_RUNS. Express turns come on top of it.
        unit: percentunit
        red_from: 0.9
        stat: sum(deputy_running_turns) / sum(deputy_max_runs)
    - - title: Backlog
        about: Messages that no replica has taken yet.
        unit: short
        lines:
          "{{queue}} ({{stream}})": max by (stream, queue) (deputy_queue_waiting)
      - title: Age of the oldest message
        about: A run waits until it begins, and an event until it is stored.
        unit: s
        lines:
          "{{queue}} ({{stream}})": max by (stream, queue) (deputy_queue_age_seconds)
      - title: In hand
        about: Messages that are being worked on, or that wait to be tried again.
        unit: short
        lines:
          "{{queue}} ({{stream}})": max by (stream, queue) (deputy_queue_in_hand)
    - - title: Messages done
        about: Handled and acknowledged.
        unit: ops
        lines:
          "{{queue}}": sum by (queue) (rate(deputy_bus_deliveries_total{outcome="done"}[]))
      - title: Retried or given up on
        about: An outage is retried without limit. Any other failure is given up on after five tries.
        unit: ops
        lines:
          "{{queue}} {{outcome}}": sum by (queue, outcome) (rate(deputy_bus_deliveries_total{outcome!="done"}[]))
    - - title: Connected replicas
        about: Of each service.
        unit: short
        lines:
          "{{service}}": sum by (service) (deputy_bus_connected)
      - title: Reconnections
        about: In the five minutes before each point. A NATS node that restarts causes one for each of its clients.
        unit: short
        lines:
          "{{service}}": sum by (service) (increase(deputy_bus_reconnects_total[5m]))
