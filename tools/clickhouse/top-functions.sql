-- Where the fleet's CPU time went on the latest night: each function's own seconds.
SELECT
    function,
    object,
    round(sum(weight) / 1e9, 6) AS seconds,
    uniqExact(host) AS hosts,
    uniqExact(run) AS runs
FROM samples
WHERE event = 'cpu' AND night = (SELECT max(night) FROM samples)
GROUP BY function, object
ORDER BY seconds DESC, function
LIMIT 50
