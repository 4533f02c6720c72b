-- Each forecast value that has since been observed, in the forecast's unit.
SELECT
    forecast_id, f.region, f.gauge_id, f.issue_time, f.valid_time,
    d.lead_hours, f.value, f.q05, f.q95, d.persistence, d.climatology,
    o.value * CASE o.unit
        WHEN f.unit THEN 1
        WHEN 'm3/s' THEN 86.4 / d.area_km2
        WHEN 'ft3/s' THEN 86.4 * getvariable('m3_per_ft3') / d.area_km2
    END AS observed,
    o.approved
FROM forecasts AS f
JOIN forecast_details AS d USING (forecast_id, gauge_id, valid_time)
JOIN observations AS o
    ON o.region = f.region AND ltrim(o.gauge_id, '0') = ltrim(f.gauge_id, '0')
    AND o.time = f.valid_time
