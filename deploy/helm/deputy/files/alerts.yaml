# Prometheus's rules for Deputy. Each target must have a `service` label, such as `gateway`.
groups:
  - name: deputy-processes
    rules:
      - alert: DeputyServiceDown
        expr: >-
          absent(deputy_bus_connected{service="gateway"})
          or absent(deputy_bus_connected{service="orchestrator"})
          or absent(deputy_bus_connected{service="toolrunner"})
          or absent(deputy_bus_connected{service="sandbox"})
          or absent(deputy_bus_connected{service="memory"})
          or absent(deputy_bus_connected{service="audit"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No replica of the {{ $labels.service }} service answers.
          action: Read the last line of its log, which names the setting or the server that stops it from starting.
      - alert: DeputyBusDisconnected
        expr: min by (namespace, service) (deputy_bus_connected) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: A replica of the {{ $labels.service }} service is cut off from NATS.
          action: Check NATS, the network between them and the credentials. The replica reconnects by itself.
      - alert: DeputyErrorsLogged
        expr: sum by (namespace, service) (increase(deputy_errors_logged_total[15m])) > 5
        labels: {severity: warning}
        annotations:
          summary: The {{ $labels.service }} service keeps meeting internal errors.
          action: Read its log lines whose level is `error`, and report the traceback.
      - alert: DeputyEventLoopSlow
        expr: >-
          max by (namespace, service) (
          rate(deputy_event_loop_lag_seconds_sum[5m]) / rate(deputy_event_loop_lag_seconds_count[5m])) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A replica of the {{ $labels.service }} service is short of CPU, and delays all that it does.
          action: Add replicas of that service, or raise its CPU limit to a whole core.

  - name: deputy-turns
    rules:
      - alert: DeputyTurnsFailing
        expr: >-
          sum by (namespace) (increase(deputy_turn_seconds_count{outcome="failed"}[10m])) > 3
          and sum by (namespace) (rate(deputy_turn_seconds_count{outcome="failed"}[10m]))
          / sum by (namespace) (rate(deputy_turn_seconds_count[10m])) > 0.1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: More than a tenth of turns fail.
          action: Look for a failing model on the models dashboard. Otherwise the audit log `ai-chat` has each turn's error.
      - alert: DeputyFirstWordSlow
        expr: histogram_quantile(0.5, sum by (namespace, le) (rate(deputy_first_word_seconds_bucket[10m]))) > 10
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Most streamed turns wait over 10 seconds for their first word.
          action: If the bus dashboard shows a backlog, add orchestrators. If not, the model or a tool is slow.
      - alert: DeputyOverloaded
        expr: sum by (namespace, reason) (rate(deputy_turns_refused_total[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Requests are refused because too many {{ $labels.reason }} are waiting.
          action: For turns add orchestrators, for operations add toolrunners, and for slots raise DEPUTY_CONCURRENCY.
      - alert: DeputyModelFailing
        expr: >-
          sum by (namespace, model) (increase(deputy_model_call_seconds_count{outcome="failed"}[10m])) > 3
          and sum by (namespace, model) (rate(deputy_model_call_seconds_count{outcome="failed"}[10m]))
          / sum by (namespace, model) (rate(deputy_model_call_seconds_count[10m])) > 0.2
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: More than a fifth of the calls to {{ $labels.model }} fail.
          action: Check the provider's status, the key and its quota, or give the endpoint a backup.
      - alert: DeputyCostSurge
        expr: >-
          sum by (namespace) (increase(deputy_model_cost_dollars_total[1h])) > 10
          and sum by (namespace) (rate(deputy_model_cost_dollars_total[1h]))
          > 10 * sum by (namespace) (rate(deputy_model_cost_dollars_total[1d] offset 1h))
        labels: {severity: warning}
        annotations:
          summary: The last hour cost over $10, and ten times as much as an average hour of the day before.
          action: Find the user or the agent with `GET /api/v1/ai/usage`, and give them a budget.
      - alert: DeputyPlansExpiring
        expr: sum by (namespace) (increase(deputy_plans_decided_total{status="expired"}[6h])) > 10
        labels: {severity: info}
        annotations:
          summary: More than ten plans expired undecided in six hours.
          action: Check that approvers are told (DEPUTY_APPROVAL_WEBHOOK_URL), or raise DEPUTY_PLAN_SECONDS.

  - name: deputy-queues
    rules:
      - alert: DeputyTurnsQueueing
        expr: max by (namespace) (deputy_queue_age_seconds{queue="orchestrator"}) > 30
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Turns wait over 30 seconds to begin.
          action: Add orchestrators, or raise DEPUTY_MAX_RUNS if they have CPU to spare.
      - alert: DeputyEventsNotStored
        expr: max by (namespace, queue) (deputy_queue_age_seconds{stream="EVENTS"}) > 120
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The {{ $labels.queue }} service is over two minutes behind.
          action: Check MongoDB and that service's log. The events wait in NATS, so watch its disk meanwhile.
      - alert: DeputyDeadLetters
        expr: max by (namespace) (deputy_dead_letters) > 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: A message that kept failing is in dead letters.
          action: Run `deputy dead-letters list`, mend the cause, then `replay` or `drop` it. It is kept for 14 days.
