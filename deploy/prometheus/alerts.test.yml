# promtool test rules deploy/prometheus/alerts.test.yml
rule_files: [alerts.yml]
tests:
  - name: a busy, healthy server raises nothing, even across a restart
    interval: 1m
    input_series:
      - {series: 'up{job="logweir"}', values: 1+0x60}
      - {series: logweir_store_up, values: 1+0x60}
      - {series: 'logweir_gaps_total{log="a"}', values: 3+0x39 _ _ 3+0x18}
      - {series: 'logweir_master_up{master="m"}', values: 1+0x39 0 1+0x19}
      - {series: 'logweir_damaged_parts{log="a"}', values: 0+0x60}
      - {series: 'logweir_lag_bytes{log="a",agent="w"}', values: 0+0x50 500000000+0x9}
      - {series: logweir_spool_bytes, values: 0+1000000x60}
      - {series: logweir_commit_seconds_sum, values: 0+1x60}
      - {series: logweir_commit_seconds_count, values: 0+100x60}
      - {series: 'logweir_events_total{log="a"}', values: 0+1000x60}
      - {series: 'logweir_unparsed_total{log="a"}', values: 0+10x60}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 45m, exp_samples: []}
      - {expr: ALERTS, eval_time: 59m, exp_samples: []}

  - name: each kind of trouble raises its alert
    interval: 5m
    input_series:
      - {series: 'up{job="logweir"}', values: 0+0x300}
      - {series: logweir_store_up, values: 0+0x300}
      - {series: 'logweir_master_up{master="m"}', values: 0+0x300}
      - {series: 'logweir_damaged_parts{log="a"}', values: 1+0x300}
      - {series: 'logweir_gaps_total{log="old"}', values: 0+0x298 1 1}
      - {series: 'logweir_gaps_total{log="new"}', values: _x299 1 1}
      - {series: 'logweir_log_held{log="a"}', values: 1+0x300}
      - {series: 'logweir_lag_bytes{log="a",agent="w"}', values: 500000000+0x300}
      - {series: 'logweir_agent_connected{agent="w"}', values: 0+0x300}
      - {series: 'logweir_agent_answers{agent="v"}', values: 0+0x300}
      - {series: 'logweir_unreadable_files{log="a",agent="w"}', values: 2+0x300}
      - {series: logweir_spool_bytes, values: 0+100000000x300}
      - {series: logweir_commit_seconds_sum, values: 0+20x300}
      - {series: logweir_commit_seconds_count, values: 0+10x300}
      - {series: 'logweir_events_total{log="a"}', values: 0+1000x300}
      - {series: 'logweir_unparsed_total{log="a"}', values: 0+500x300}
      - {series: 'logweir_stream_bytes_total{log="a",agent="w",path="/a"}', values: 0+3000000000x300}
      - {series: 'logweir_log_bytes_total{log="a"}', values: 0+1000000x100 100000000+0x200}
    promql_expr_test:
      - expr: count(count by (alertname) (ALERTS{alertstate="firing"}))
        eval_time: 25h
        exp_samples: [{value: 15}]
      - expr: count(ALERTS{alertname="LogweirLinesLost"})
        eval_time: 25h
        exp_samples: [{value: 2}]
