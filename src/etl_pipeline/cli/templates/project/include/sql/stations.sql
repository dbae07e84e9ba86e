select station, count(*) as readings, min(celsius) as coldest, max(celsius) as warmest
from readings
group by station
