-- Every delivered row by what became of it. The last column is always 0.
select pipeline, source,
       sum(rows_read) as delivered,
       sum(rows_inserted + rows_updated + rows_deleted) as applied,
       sum(rows_unchanged + rows_superseded + rows_behind_mark) as not_needed,
       sum(rows_quarantined + rows_condemned) as rejected,
       sum(rows_read - rows_inserted - rows_updated - rows_deleted - rows_unchanged - rows_superseded
           - rows_behind_mark - rows_quarantined - rows_condemned) as unaccounted_for
from pipeline_batches
where status = 'SUCCEEDED' and replays is null
group by pipeline, source
order by pipeline, source;
