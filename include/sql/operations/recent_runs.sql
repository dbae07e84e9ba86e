-- The latest runs of every source, with where their rows went.
select start_time, pipeline, source, run_type, status, run_id,
       rows_read, rows_inserted, rows_updated, rows_quarantined, rows_condemned, error
from pipeline_runs
order by start_time desc
limit 50;
