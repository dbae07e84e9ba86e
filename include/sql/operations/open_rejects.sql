-- Open rejects by their reasons, the commonest first.
select pipeline, source, cause, rejects
from pipeline_reject_counts
where status = 'quarantined' and rejects > 0
order by rejects desc;
