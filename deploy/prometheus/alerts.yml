# Alerts on logweir's /metrics, scraped as the job "logweir". The thresholds are starting points.
groups:
  - name: logweir
    rules:
      - alert: LogweirDown
        expr: up{job="logweir"} == 0 or absent(up{job="logweir"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: logweir cannot be scraped
          description: Lines wait in their files until rotation deletes them. See `journalctl -u logweir`.

      - alert: LogweirStoreDown
        expr: logweir_store_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot reach its store"
          description: Searches fail, and collection goes on while the spool has room. Check HBase or the disk.

      - alert: LogweirMasterDown
        expr: logweir_master_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "master {{ $labels.master }} does not answer"
          description: Its agents go to another master if there is one, and otherwise wait. Start it again, or run `logweir masters remove`.

      - alert: LogweirDataDamaged
        expr: logweir_damaged_parts > 0
        labels: {severity: critical}
        annotations:
          summary: "stored data of {{ $labels.log }} is damaged"
          description: "`logweir check` says what is lost. Look at the disk, then restore a backup or add --repair."

      - alert: LogweirLinesLost
        # A counter that first appears above zero shows no increase, hence the second clause.
        expr: |
          increase(logweir_gaps_total[15m]) > 0
          or (logweir_gaps_total > 0 unless last_over_time(logweir_gaps_total[1d] offset 15m))
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.log }} has a new gap"
          description: "`logweir status` names the file, and the notice in `logweir tail` gives the reason."

      - alert: LogweirLogHeld
        expr: logweir_log_held == 1
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "collection of {{ $labels.log }} is held back"
          description: "`logweir status` gives the reason in its HELD column."

      - alert: LogweirLagging
        expr: min_over_time(logweir_lag_bytes[10m]) > 100e6
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.log }} on {{ $labels.agent }} stays over 100 MB behind"
          description: Check the agent's max_rate, the network and the server's load, before rotation catches up.

      - alert: LogweirAgentAway
        expr: logweir_agent_connected == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "agent {{ $labels.agent }} is not connected"
          description: See `journalctl -u logweir-agent` there. If the machine is gone, run `logweir agents revoke`.

      - alert: LogweirAgentStuck
        expr: logweir_agent_answers == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "agent {{ $labels.agent }} is connected, but does not answer"
          description: Its lag is unknown. See `journalctl -u logweir-agent` there, its load and its disks.

      - alert: LogweirUnreadableFiles
        expr: logweir_unreadable_files > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.agent }} cannot read files of {{ $labels.log }}"
          description: "`logweir status` gives each file's reason, usually its permissions or the agent's allow list."

      - alert: LogweirSpoolGrowing
        expr: logweir_spool_bytes > 2e9 and delta(logweir_spool_bytes[30m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "the spool of {{ $labels.instance }} is over 2 GB and growing"
          description: Lines arrive faster than the store takes them. Check the store, and look for a hot stream.

      - alert: LogweirSlowCommits
        expr: rate(logweir_commit_seconds_sum[10m]) / rate(logweir_commit_seconds_count[10m]) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "commits on {{ $labels.instance }} take over a second"
          description: New lines become searchable late. Check the disk, or HBase's region servers.

      - alert: LogweirUnparsed
        expr: |
          increase(logweir_unparsed_total[15m]) / increase(logweir_events_total[15m]) > 0.1
          and increase(logweir_events_total[15m]) > 100
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "over a tenth of {{ $labels.log }} does not fit its format"
          description: Those lines are kept without fields. Try `logweir parse`, then `logs set` and `logs reindex`.

      - alert: LogweirHotStream
        expr: rate(logweir_stream_bytes_total[10m]) > 5e6
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.path }} on {{ $labels.agent }} grows by over 5 MB a second"
          description: "It may push older data out. Quieten its writer, or give {{ $labels.log }} a --max-size."

      - alert: LogweirLogSilent
        expr: |
          increase(logweir_log_bytes_total[30m]) == 0
          and increase(logweir_log_bytes_total[30m] offset 1d) > 1e6
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.log }} is silent, and was busy at this time yesterday"
          description: Its writer has stopped or moved to another path, or the log is paused.
