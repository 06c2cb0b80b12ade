-- Each function's own CPU seconds on the latest night and on the one before, largest change first.
SELECT
    function,
    round(sumIf(weight, night < (SELECT max(night) FROM samples)) / 1e9, 6) AS base,
    round(sumIf(weight, night = (SELECT max(night) FROM samples)) / 1e9, 6) AS new,
    round(new - base, 6) AS delta
FROM samples
WHERE event = 'cpu' AND night IN (SELECT DISTINCT night FROM samples ORDER BY night DESC LIMIT 2)
GROUP BY function
ORDER BY abs(delta) DESC, function
LIMIT 50
