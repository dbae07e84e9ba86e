-- The files that the open rejects came from.
select pipeline, source, file, count(*) as rejects, min(line) as first_line, min(created_at) as since
from pipeline_rejects
where status = 'quarantined'
group by pipeline, source, file
order by rejects desc;
