-- Files that have been seen and have not loaded, with their latest error.
select f.pipeline, f.source, f.file, f.delivered_at, (
    select b.error from pipeline_batches b
    where b.pipeline = f.pipeline and b.source = f.source and b.status = 'FAILED' and b.fingerprint = f.fingerprint
    order by b.end_time desc limit 1
) as error
from pipeline_files f
where f.status = 'PENDING'
order by f.delivered_at desc;
