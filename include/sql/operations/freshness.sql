-- Each source's newest data, latest load and mark.
select b.pipeline, b.source, max(b.newest_data) as newest_data, max(b.end_time) as latest_load, w.mark
from pipeline_batches b
left join pipeline_watermarks w on w.pipeline = b.pipeline and w.source = b.source
where b.status = 'SUCCEEDED' and b.newest_data is not null
group by b.pipeline, b.source, w.mark
order by newest_data;
