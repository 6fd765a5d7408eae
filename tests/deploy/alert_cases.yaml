# For each alert, series that make it fire and series that fall just short, with a sample a minute.
# `0+5x30` starts at 0 and adds 5 thirty times.
DeputyServiceDown:
  at: 20m
  fires: &all-but-audit
    deputy_bus_connected{service="gateway"}: 1x20
    deputy_bus_connected{service="orchestrator"}: 1x20
    deputy_bus_connected{service="toolrunner"}: 1x20
    deputy_bus_connected{service="sandbox"}: 1x20
    deputy_bus_connected{service="memory"}: 1x20
    deputy_bus_connected{service="audit", instance="a"}: 1x10 stale
  quiet:
    <<: *all-but-audit
    deputy_bus_connected{service="audit", instance="b"}: 1x20
DeputyBusDisconnected:
  at: 10m
  fires:
    deputy_bus_connected{service="memory", instance="a"}: 1x10
    deputy_bus_connected{service="memory", instance="b"}: 1x5 0x4
  quiet:
    deputy_bus_connected{service="memory"}: 1x8 0 0
DeputyErrorsLogged:
  at: 20m
  fires:
    deputy_errors_logged_total{service="gateway"}: 0+1x20
  quiet:
    deputy_errors_logged_total{service="gateway"}: 50x15 53x4
DeputyEventLoopSlow:
  at: 20m
  fires:
    deputy_event_loop_lag_seconds_sum{service="gateway"}: 0+30x20
    deputy_event_loop_lag_seconds_count{service="gateway"}: 0+120x20
  quiet:
    deputy_event_loop_lag_seconds_sum{service="gateway"}: 0+10x20
    deputy_event_loop_lag_seconds_count{service="gateway"}: 0+200x20
DeputyTurnsFailing:
  at: 20m
  fires:
    deputy_turn_seconds_count{outcome="failed"}: 0+15x20
    deputy_turn_seconds_count{outcome="stop"}: 0+85x20
  quiet:
    deputy_turn_seconds_count{outcome="failed", namespace="busy"}: 0+5x20
    deputy_turn_seconds_count{outcome="stop", namespace="busy"}: 0+95x20
    deputy_turn_seconds_count{outcome="failed", namespace="idle"}: 0x12 1x7
DeputyFirstWordSlow:
  at: 30m
  fires:
    deputy_first_word_seconds_bucket{le="10.0"}: 0+4x30
    deputy_first_word_seconds_bucket{le="30.0"}: 0+10x30
    deputy_first_word_seconds_bucket{le="+Inf"}: 0+10x30
  quiet:
    deputy_first_word_seconds_bucket{le="10.0"}: 0+6x30
    deputy_first_word_seconds_bucket{le="30.0"}: 0+10x30
    deputy_first_word_seconds_bucket{le="+Inf"}: 0+10x30
DeputyOverloaded:
  at: 20m
  fires:
    deputy_turns_refused_total{reason="turns"}: 0+1x20
  quiet:
    deputy_turns_refused_total{reason="turns"}: 0x17 500x2
DeputyModelFailing:
  at: 20m
  fires:
    deputy_model_call_seconds_count{model="a", outcome="failed"}: 0+3x20
    deputy_model_call_seconds_count{model="a", outcome="ok"}: 0+7x20
    deputy_model_call_seconds_count{model="b", outcome="ok"}: 0+900x20
  quiet:
    deputy_model_call_seconds_count{model="a", outcome="failed"}: 0+1x20
    deputy_model_call_seconds_count{model="a", outcome="cancelled"}: 0+9x20
DeputyCostSurge:
  at: 25h
  fires:
    deputy_model_cost_dollars_total{model="a"}: 0+0.01x1439 14.4+0.5x60
  quiet:
    deputy_model_cost_dollars_total{model="a", namespace="steady"}: 0+0.5x1500
    deputy_model_cost_dollars_total{model="a", namespace="cheap"}: 0x1439 0+0.1x60
DeputyPlansExpiring:
  at: 30m
  fires:
    deputy_plans_decided_total{status="expired"}: 0+1x30
  quiet:
    deputy_plans_decided_total{status="expired"}: 0x20 5x9
    deputy_plans_decided_total{status="rejected"}: 0+1x30
DeputyTurnsQueueing:
  at: 10m
  fires:
    deputy_queue_age_seconds{stream="RUNS", queue="orchestrator"}: 40x10
  quiet:
    deputy_queue_age_seconds{stream="RUNS", queue="orchestrator"}: 20x8 40 40
DeputyEventsNotStored:
  at: 10m
  fires:
    deputy_queue_age_seconds{stream="EVENTS", queue="audit"}: 0+60x10
  quiet:
    deputy_queue_age_seconds{stream="EVENTS", queue="audit"}: 100x10
DeputyDeadLetters:
  at: 10m
  fires:
    deputy_dead_letters: 0x5 1x4
  quiet:
    deputy_dead_letters: 1x5 0x4
