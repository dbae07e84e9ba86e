-- The lake's files by source and state. Where state and wanted differ, the next run has work to do.
select pipeline, source, state, wanted, count(*) as files
from pipeline_lake_files
group by pipeline, source, state, wanted
order by pipeline, source;
