# Prints spans to the collector's log. To browse them, add an exporter for your Tempo or Jaeger.
receivers:
  otlp:
    protocols:
      http: {endpoint: "0.0.0.0:4318"}
processors:
  batch: {}
exporters:
  debug: {verbosity: normal}
service:
  pipelines:
    traces: {receivers: [otlp], processors: [batch], exporters: [debug]}
