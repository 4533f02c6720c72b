"""`hydro audit`. It imports little, so that it answers at once."""

import json
from typing import Any

import click

from hydro_assets.cli.output import fail_on
from hydro_assets.errors import HydroError, counted
from hydro_assets.project.project import Project
from hydro_assets.reports import lineage
from hydro_assets.sources.gauge_ids import id_key
from hydro_assets.store import audit, openlineage, record
from hydro_assets.store.manifest import Manifest
from hydro_assets.store.store import DamagedStoreError, Store


def tell_audit(
    project: Project, forecast_id: str, gauge: str | None, form: str, replay: bool
) -> None:
    store, faults = Store(project.store_folder), list[str]()
    result: dict[str, Any] = {"forecast_id": forecast_id}
    lines = []
    if forecast := record.find(store, forecast_id, faults):
        traced = audit.trace(store, forecast)
        faults += traced.faults
        result |= {
            "forecast_id": record.id_of(forecast),
            "simulated": project.settings.is_simulated(forecast.partition.split("/")[0]),
            "manifest": forecast.id,
        }
        lines = [
            f"Forecast {result['forecast_id']}" + " (simulated data)" * result["simulated"],
            *forecast.notes,
            "",
        ]
        gauge = gauge and _known_gauge(traced, gauge)
        lines += [lineage.lineage_tree(traced, gauge), ""]
        if not faults:
            lines += _data_lines(store, traced, gauge, result)
            lines.append(
                f"All hashes agree: {counted(len(traced.manifests), 'manifest')} and "
                f"{counted(traced.file_count, 'file')}."
            )
        if replay and not faults:
            lines.append(_replay(store, traced, result, faults))
        if form == "json":
            result |= {
                "manifests": {
                    key: each.model_dump(mode="json") for key, each in traced.manifests.items()
                },
                "sources": traced.listings,
            }
        if form == "openlineage":
            lines = [
                json.dumps(each)
                for each in openlineage.run_events(traced, f"hydro_assets://{project.root.name}")
            ]
    click.echo(
        json.dumps({"ok": not faults, "faults": faults, **result}, indent=1)
        if form == "json"
        else "\n".join(lines)
    )
    fail_on(faults)


def _known_gauge(traced: audit.Audit, typed: str) -> str:
    for gauge_id in (each for listing in traced.listings.values() for each in listing["gauges"]):
        if _means(typed, gauge_id):
            return str(gauge_id)
    raise HydroError(f"Gauge {typed} had no part in {record.id_of(traced.root)}.")


def _means(typed: str, gauge_id: str) -> bool:
    return id_key(typed) in (id_key(gauge_id), id_key(gauge_id.rpartition("_")[2]))


def _data_lines(
    store: Store, traced: audit.Audit, gauge: str | None, result: dict[str, Any]
) -> list[str]:
    until, lines = record.issue_time(traced.root), []
    for name, find, describe in (
        ("provisional", audit.provisional, lineage.provisional_lines),
        ("revisions", audit.revisions, lineage.revision_lines),
    ):
        try:
            rows = find(store, traced, until)
        except DamagedStoreError as error:  # a later version, which is no part of this forecast
            lines.append(f"Its {name} cannot be listed. {error}")
            continue
        rows = rows[rows["gauge_id"] == gauge] if gauge else rows
        result[name] = json.loads(rows.to_json(orient="records", date_format="iso"))
        lines += describe(rows)
    return lines


def _replay(store: Store, traced: audit.Audit, result: dict[str, Any], faults: list[str]) -> str:
    from hydro_assets.defs.forecasting import replay

    outcome = result["replay"] = replay(store, traced)
    difference = outcome["largest_relative_difference"]
    text = (
        f"The replay differs by up to {difference:.1e} of a value"
        if difference
        else "The replay gives the same numbers"
    )
    if not outcome["same_code"]:
        release = traced.root.software["hydro_assets"]
        text += f", with code other than that of hydro_assets {release}, which issued it"
    if not outcome["agrees"]:
        faults.append(f"{text}.")
    return f"{text}."


def tell_uses(project: Project, gauge: str | None, version: str | None, as_json: bool) -> None:
    """The forecasts that a gauge's data or a version went into: as an input, or through training."""
    store, rows = Store(project.store_folder), []
    has_gauge: dict[str, bool] = {}

    def is_meant(manifest: Manifest) -> bool:
        if version:
            return manifest.version.startswith(version.strip().lower())
        if not (gauge and audit.is_observations(manifest) and (source := manifest.recipe.source)):
            return gauge is None
        if source.listing not in has_gauge:
            has_gauge[source.listing] = any(
                _means(gauge, each) for each in json.loads(store.listing(source.listing))["gauges"]
            )
        return has_gauge[source.listing]

    for forecast in record.issued(store):
        inputs = [store.manifest(each.manifest) for each in forecast.recipe.inputs.values()]
        is_input = any(map(is_meant, [forecast, *inputs]))
        if is_input or any(map(is_meant, store.lineage(inputs))):
            rows.append(
                {
                    "forecast_id": record.id_of(forecast),
                    "published_at": f"{forecast.published_at:%Y-%m-%dT%H:%M:%SZ}",
                    "as_of": forecast.recipe.settings.get(record.AS_OF),
                    "used_as": "input" if is_input else "training",
                }
            )
    if as_json:
        click.echo(json.dumps(rows, indent=1))
    for row in () if as_json else rows:
        remarks = [row["as_of"] and f"as of {row['as_of']}", (gauge or version) and row["used_as"]]
        click.echo("  ".join(filter(None, [row["forecast_id"], row["published_at"], *remarks])))
    if not rows:
        click.echo(
            "No forecast used it." if gauge or version else "There is no forecast yet.", err=True
        )
