# Written by `make dashboards` from the catalogues of alerts. Do not edit.
groups:
- name: corrwatch
  rules:
  - alert: fx_anomaly
    expr: (max by (job, instance, market, watch, alert, severity, notice, day, summary) (last_over_time(corrwatch_alert_notice{job="corrwatch", instance=~".+", alert="fx_anomaly"}[5m]))) > 0
    for: 0s
    annotations:
      summary: 'FX correlations are unusual ({{ $labels.watch }}): {{ $labels.summary }}'
      description: The currency pairs moved together in a pattern unlike that of the past year. Open the day, look at the pairs whose correlations moved most, and review the hedges that rely on them. About half of these days follow scheduled news.
      panel_url: http://127.0.0.1:3000/d/corrwatch-fx?viewPanel=7&var-job={{ $labels.job | urlquery }}&var-instance={{ index $labels `instance` | urlquery }}&var-watch={{ $labels.watch }}
      page_url: http://127.0.0.1:9464/day/{{ $labels.watch }}/{{ $labels.day }}
      runbook_url: http://127.0.0.1:9464/runbook#fx_anomaly
  - alert: fx_volatility_shock
    expr: (max by (job, instance, market, watch, alert, severity, notice, day, summary) (last_over_time(corrwatch_alert_notice{job="corrwatch", instance=~".+", alert="fx_volatility_shock"}[5m]))) > 0
    for: 0s
    annotations:
      summary: 'FX volatility shock ({{ $labels.watch }}): {{ $labels.summary }}'
      description: In the last hours, currencies moved far more than their usual volatilities and correlations allow. Confirm the move in the named currency on a second source, look for news, and check your exposure to it.
      panel_url: http://127.0.0.1:3000/d/corrwatch-fx?viewPanel=9&var-job={{ $labels.job | urlquery }}&var-instance={{ index $labels `instance` | urlquery }}&var-watch={{ $labels.watch }}
      page_url: http://127.0.0.1:9464/day/{{ $labels.watch }}/{{ $labels.day }}
      runbook_url: http://127.0.0.1:9464/runbook#fx_volatility_shock
  - alert: suspect_prices
    expr: (max by (job, instance, market, watch, alert, severity) (last_over_time(corrwatch_alert_active{job="corrwatch", instance=~".+", alert="suspect_prices"}[5m]))) > 0
    for: 0s
    annotations:
      summary: 'A pair''s price jumped on its own ({{ $labels.watch }}){{ with index (printf `corrwatch_alert_sentence{job=%q, instance=%q, watch=%q, alert="suspect_prices"} or on () vector(0)` $labels.job $labels.instance $labels.watch | query | first).Labels "summary" }}: {{ . }}{{ end }}'
      description: Either the feed sent a wrong price, or no other pair could confirm a real move. Compare the named pair with a second source. If the price was wrong, mend the feed. If it was right, check your exposure, and add a second pair with that currency to confirm such moves.
      panel_url: http://127.0.0.1:3000/d/corrwatch-fx?viewPanel=21&var-job={{ $labels.job | urlquery }}&var-instance={{ index $labels `instance` | urlquery }}&var-watch={{ $labels.watch }}
      page_url: http://127.0.0.1:9464/#{{ $labels.watch }}
      runbook_url: http://127.0.0.1:9464/runbook#suspect_prices
  - alert: equity_turbulence
    expr: (max by (job, instance, market, watch, alert, severity, notice, day, summary) (last_over_time(corrwatch_alert_notice{job="corrwatch", instance=~".+", alert="equity_turbulence"}[5m]))) > 0
    for: 0s
    annotations:
      summary: 'A turbulent close ({{ $labels.watch }}): {{ $labels.summary }}'
      description: 'The day''s returns lie far from what the past year''s correlations allow: everything moved together by too much, or groups that usually move together went opposite ways. Look at your exposure to the named sectors or symbols. If most of it is rotation, check hedges and long-short books, which can lose while the index stands still. Expect a few a year.'
      panel_url: http://127.0.0.1:3000/d/corrwatch-equity?viewPanel=8&var-job={{ $labels.job | urlquery }}&var-instance={{ index $labels `instance` | urlquery }}&var-watch={{ $labels.watch }}
      page_url: http://127.0.0.1:9464/day/{{ $labels.watch }}/{{ $labels.day }}
      runbook_url: http://127.0.0.1:9464/runbook#equity_turbulence
  - alert: equity_turbulence_provisional
    expr: (max by (job, instance, market, watch, alert, severity, notice, day, summary) (last_over_time(corrwatch_alert_notice{job="corrwatch", instance=~".+", alert="equity_turbulence_provisional"}[5m]))) > 0
    for: 0s
    annotations:
      summary: 'A turbulent session is under way ({{ $labels.watch }}): {{ $labels.summary }}'
      description: If the session ended now, it would raise equity_turbulence. Prices can still turn. Check the named sectors or symbols while the market is open, and that their prices are real.
      panel_url: http://127.0.0.1:3000/d/corrwatch-equity?viewPanel=8&var-job={{ $labels.job | urlquery }}&var-instance={{ index $labels `instance` | urlquery }}&var-watch={{ $labels.watch }}
      page_url: http://127.0.0.1:9464/day/{{ $labels.watch }}/{{ $labels.day }}
      runbook_url: http://127.0.0.1:9464/runbook#equity_turbulence_provisional
  - alert: equity_stress
    expr: (max by (job, instance, market, watch, alert, severity, notice, day, summary) (last_over_time(corrwatch_alert_notice{job="corrwatch", instance=~".+", alert="equity_stress"}[5m]))) > 0
    for: 0s
    annotations:
      summary: 'Correlations entered the stress state ({{ $labels.watch }}): {{ $labels.summary }}'
      description: Prices are moving as one, as they do in a sell-off, so diversification protects less. Rerun risk with stressed correlations, starting with the named sectors. Expect it a few times a year. It describes the last 20 sessions and forecasts no direction.
      panel_url: http://127.0.0.1:3000/d/corrwatch-equity?viewPanel=7&var-job={{ $labels.job | urlquery }}&var-instance={{ index $labels `instance` | urlquery }}&var-watch={{ $labels.watch }}
      page_url: http://127.0.0.1:9464/day/{{ $labels.watch }}/{{ $labels.day }}
      runbook_url: http://127.0.0.1:9464/runbook#equity_stress
  - alert: equity_transition
    expr: (max by (job, instance, market, watch, alert, severity, notice, day, summary) (last_over_time(corrwatch_alert_notice{job="corrwatch", instance=~".+", alert="equity_transition"}[5m]))) > 0
    for: 0s
    annotations:
      summary: 'Correlations changed state ({{ $labels.watch }}): {{ $labels.summary }}'
      description: The pattern of correlations has moved to another known state. Nothing is urgent. Compare the two states' mean correlations and the named sectors.
      panel_url: http://127.0.0.1:3000/d/corrwatch-equity?viewPanel=7&var-job={{ $labels.job | urlquery }}&var-instance={{ index $labels `instance` | urlquery }}&var-watch={{ $labels.watch }}
      page_url: http://127.0.0.1:9464/day/{{ $labels.watch }}/{{ $labels.day }}
      runbook_url: http://127.0.0.1:9464/runbook#equity_transition
  - alert: xrp_rho_drop
    expr: (max by (job, instance, market, watch, alert, severity, notice, day, summary) (last_over_time(corrwatch_alert_notice{job="corrwatch", instance=~".+", alert="xrp_rho_drop"}[5m]))) > 0
    for: 0s
    annotations:
      summary: 'XRP network structure weakened ({{ $labels.watch }}): {{ $labels.summary }}'
      description: 'The regular wallets have stopped moving together, as when their communities break up. Look up the named wallets and the community counts. Treat it as a prompt for research: on the ledger''s payments of 2013 to 2016 the ratio fell with or after the price, not before it.'
      panel_url: http://127.0.0.1:3000/d/corrwatch-xrp?viewPanel=7&var-job={{ $labels.job | urlquery }}&var-instance={{ index $labels `instance` | urlquery }}&var-watch={{ $labels.watch }}
      page_url: http://127.0.0.1:9464/day/{{ $labels.watch }}/{{ $labels.day }}
      runbook_url: http://127.0.0.1:9464/runbook#xrp_rho_drop
  - alert: service_down
    expr: (max by (job, instance) (1 - up{job="corrwatch", instance=~".+"}) or absent(up{job="corrwatch", instance=~".+"})) > 0
    for: 2m
    labels:
      severity: critical
      alert: service_down
    annotations:
      summary: corrwatch is down
      description: No market is being watched, so silence from the other alerts means nothing. Read the last line of the service's log, run `corrwatch check`, and start it again. It resumes where it stopped, as long as Kafka still holds the messages.
      panel_url: http://127.0.0.1:3000/d/corrwatch-operations?viewPanel=1&var-job={{ $labels.job | urlquery }}&var-instance={{ index $labels `instance` | urlquery }}
      page_url: http://127.0.0.1:9464
      runbook_url: http://127.0.0.1:9464/runbook#service_down
  - alert: watch_blind
    expr: (max by (job, instance, market, watch, alert, severity) (last_over_time(corrwatch_alert_active{job="corrwatch", instance=~".+", alert="watch_blind"}[5m]))) > 0
    for: 0s
    annotations:
      summary: 'A watch is blind ({{ $labels.watch }}){{ with index (printf `corrwatch_alert_sentence{job=%q, instance=%q, watch=%q, alert="watch_blind"} or on () vector(0)` $labels.job $labels.instance $labels.watch | query | first).Labels "summary" }}: {{ . }}{{ end }}'
      description: The watch could not raise a market alert now, so its silence does not mean calm. The summary names the cause, and the page and `corrwatch check` give the present one. If your feed is always this late, declare that in `feed_delay_seconds`. It clears by itself.
      panel_url: http://127.0.0.1:3000/d/corrwatch-operations?viewPanel=5&var-job={{ $labels.job | urlquery }}&var-instance={{ index $labels `instance` | urlquery }}&var-watch={{ $labels.watch }}
      page_url: http://127.0.0.1:9464/#{{ $labels.watch }}
      runbook_url: http://127.0.0.1:9464/runbook#watch_blind
  - alert: feed_silent
    expr: (max by (job, instance, market, watch, alert, severity) (last_over_time(corrwatch_alert_active{job="corrwatch", instance=~".+", alert="feed_silent"}[5m]))) > 0
    for: 0s
    annotations:
      summary: 'A feed is silent ({{ $labels.watch }}){{ with index (printf `corrwatch_alert_sentence{job=%q, instance=%q, watch=%q, alert="feed_silent"} or on () vector(0)` $labels.job $labels.instance $labels.watch | query | first).Labels "summary" }}: {{ . }}{{ end }}'
      description: The market is open but its rows are not arriving, so its readings are going stale. Check the producer or `corrwatch feed`, then the broker with `corrwatch check`. Rows that come late still count, and correct the readings.
      panel_url: http://127.0.0.1:3000/d/corrwatch-operations?viewPanel=10&var-job={{ $labels.job | urlquery }}&var-instance={{ index $labels `instance` | urlquery }}&var-market={{ $labels.market }}
      page_url: http://127.0.0.1:9464/#{{ $labels.watch }}
      runbook_url: http://127.0.0.1:9464/runbook#feed_silent
  - alert: consumer_lag
    expr: (max by (job, instance, market, watch, alert, severity) (last_over_time(corrwatch_alert_active{job="corrwatch", instance=~".+", alert="consumer_lag"}[5m]))) > 0
    for: 0s
    annotations:
      summary: 'corrwatch is behind Kafka ({{ $labels.watch }}){{ with index (printf `corrwatch_alert_sentence{job=%q, instance=%q, watch=%q, alert="consumer_lag"} or on () vector(0)` $labels.job $labels.instance $labels.watch | query | first).Labels "summary" }}: {{ . }}{{ end }}'
      description: Messages wait in Kafka, so periods close late, and a late reading raises nothing. If history is being loaded, wait. If the lag keeps growing, give the service more CPU or more workers before retention deletes what it has not read.
      panel_url: http://127.0.0.1:3000/d/corrwatch-operations?viewPanel=9&var-job={{ $labels.job | urlquery }}&var-instance={{ index $labels `instance` | urlquery }}&var-market={{ $labels.market }}
      page_url: http://127.0.0.1:9464/#{{ $labels.watch }}
      runbook_url: http://127.0.0.1:9464/runbook#consumer_lag
  - alert: rejected_rows
    expr: (max by (job, instance, market, watch, alert, severity) (last_over_time(corrwatch_alert_active{job="corrwatch", instance=~".+", alert="rejected_rows"}[5m]))) > 0
    for: 0s
    annotations:
      summary: 'Rows are being rejected ({{ $labels.watch }}){{ with index (printf `corrwatch_alert_sentence{job=%q, instance=%q, watch=%q, alert="rejected_rows"} or on () vector(0)` $labels.job $labels.instance $labels.watch | query | first).Labels "summary" }}: {{ . }}{{ end }}'
      description: A producer sends rows that cannot be used, so the readings rest on less data. Read the samples on the page or with `corrwatch check`, mend the producer or the mapping, and send those rows again.
      panel_url: http://127.0.0.1:3000/d/corrwatch-operations?viewPanel=8&var-job={{ $labels.job | urlquery }}&var-instance={{ index $labels `instance` | urlquery }}&var-market={{ $labels.market }}
      page_url: http://127.0.0.1:9464/#{{ $labels.watch }}
      runbook_url: http://127.0.0.1:9464/runbook#rejected_rows
  - alert: messages_lost
    expr: (max by (job, instance, market, watch, alert, severity) (last_over_time(corrwatch_alert_active{job="corrwatch", instance=~".+", alert="messages_lost"}[5m]))) > 0
    for: 0s
    annotations:
      summary: 'Messages in Kafka were lost unread ({{ $labels.watch }}){{ with index (printf `corrwatch_alert_sentence{job=%q, instance=%q, watch=%q, alert="messages_lost"} or on () vector(0)` $labels.job $labels.instance $labels.watch | query | first).Labels "summary" }}: {{ . }}{{ end }}'
      description: Some messages were never read, so the readings around that time may be wrong or missing. The summary says which messages. Send that span again with `corrwatch publish`. Then lengthen the topic's retention, switch its compaction off, or mend the producer of the batch.
      panel_url: http://127.0.0.1:3000/d/corrwatch-operations?viewPanel=3&var-job={{ $labels.job | urlquery }}&var-instance={{ index $labels `instance` | urlquery }}&var-market={{ $labels.market }}
      page_url: http://127.0.0.1:9464/#{{ $labels.watch }}
      runbook_url: http://127.0.0.1:9464/runbook#messages_lost
  - alert: reading_overdue
    expr: (max by (job, instance, market, watch, alert, severity) (last_over_time(corrwatch_alert_active{job="corrwatch", instance=~".+", alert="reading_overdue"}[5m]))) > 0
    for: 0s
    annotations:
      summary: 'A reading is overdue ({{ $labels.watch }}){{ with index (printf `corrwatch_alert_sentence{job=%q, instance=%q, watch=%q, alert="reading_overdue"} or on () vector(0)` $labels.job $labels.instance $labels.watch | query | first).Labels "summary" }}: {{ . }}{{ end }}'
      description: The numbers on the dashboards are older than they should be. See on the page what the watch lacks. If it has its data, look at lag and compute time.
      panel_url: http://127.0.0.1:3000/d/corrwatch-operations?viewPanel=11&var-job={{ $labels.job | urlquery }}&var-instance={{ index $labels `instance` | urlquery }}&var-watch={{ $labels.watch }}
      page_url: http://127.0.0.1:9464/#{{ $labels.watch }}
      runbook_url: http://127.0.0.1:9464/runbook#reading_overdue
  - alert: disk_nearly_full
    expr: (max by (job, instance, market, watch, alert, severity) (last_over_time(corrwatch_alert_active{job="corrwatch", instance=~".+", alert="disk_nearly_full"}[5m]))) > 0
    for: 0s
    annotations:
      summary: 'The disk is nearly full{{ with index (printf `corrwatch_alert_sentence{job=%q, instance=%q, watch=%q, alert="disk_nearly_full"} or on () vector(0)` $labels.job $labels.instance $labels.watch | query | first).Labels "summary" }}: {{ . }}{{ end }}'
      description: When the disk fills, the service stops. Free some space, or set `keep_facts_days` so that old facts are deleted.
      panel_url: http://127.0.0.1:3000/d/corrwatch-operations?viewPanel=13&var-job={{ $labels.job | urlquery }}&var-instance={{ index $labels `instance` | urlquery }}
      page_url: http://127.0.0.1:9464
      runbook_url: http://127.0.0.1:9464/runbook#disk_nearly_full
  - alert: delivery_failing
    expr: (max by (job, instance, market, watch, alert, severity) (last_over_time(corrwatch_alert_active{job="corrwatch", instance=~".+", alert="delivery_failing"}[5m]))) > 0
    for: 0s
    annotations:
      summary: 'Messages are not being delivered{{ with index (printf `corrwatch_alert_sentence{job=%q, instance=%q, watch=%q, alert="delivery_failing"} or on () vector(0)` $labels.job $labels.instance $labels.watch | query | first).Labels "summary" }}: {{ . }}{{ end }}'
      description: That receiver hears nothing, so its silence does not mean calm. Its messages are kept. Mend the receiver, or mend its address in the settings and start the service again. `corrwatch check --test-alert` tries every receiver at once.
      panel_url: http://127.0.0.1:3000/d/corrwatch-operations?viewPanel=5&var-job={{ $labels.job | urlquery }}&var-instance={{ index $labels `instance` | urlquery }}
      page_url: http://127.0.0.1:9464
      runbook_url: http://127.0.0.1:9464/runbook#delivery_failing
  - alert: pool_unavailable
    expr: (max by (job, instance, market, watch, alert, severity) (last_over_time(corrwatch_alert_active{job="corrwatch", instance=~".+", alert="pool_unavailable"}[5m]))) > 0
    for: 0s
    annotations:
      summary: 'Dask takes no jobs{{ with index (printf `corrwatch_alert_sentence{job=%q, instance=%q, watch=%q, alert="pool_unavailable"} or on () vector(0)` $labels.job $labels.instance $labels.watch | query | first).Labels "summary" }}: {{ . }}{{ end }}'
      description: No embedding or refit can be made. A watch that needs one goes blind, and the others go on. The summary names the cause, and `corrwatch check` names each worker that is left out. Start or mend the scheduler or its workers. Measuring goes on by itself within a minute.
      panel_url: http://127.0.0.1:3000/d/corrwatch-operations?viewPanel=5&var-job={{ $labels.job | urlquery }}&var-instance={{ index $labels `instance` | urlquery }}
      page_url: http://127.0.0.1:9464
      runbook_url: http://127.0.0.1:9464/runbook#pool_unavailable
  - alert: test
    expr: (max by (job, instance, market, watch, alert, severity) (last_over_time(corrwatch_alert_active{job="corrwatch", instance=~".+", alert="test"}[5m]))) > 0
    for: 0s
    annotations:
      summary: 'Test notification{{ with index (printf `corrwatch_alert_sentence{job=%q, instance=%q, watch=%q, alert="test"} or on () vector(0)` $labels.job $labels.instance $labels.watch | query | first).Labels "summary" }}: {{ . }}{{ end }}'
      description: The route from corrwatch to you works. Nothing. It clears by itself.
      panel_url: http://127.0.0.1:3000/d/corrwatch-operations?viewPanel=5&var-job={{ $labels.job | urlquery }}&var-instance={{ index $labels `instance` | urlquery }}
      page_url: http://127.0.0.1:9464
      runbook_url: http://127.0.0.1:9464/runbook#test
