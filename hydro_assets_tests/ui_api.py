"""What the Dagster UI asks of its webserver. `client` is an httpx client with that address."""

from hydro_assets_tests.support import wait_for


def ask(client, query, **variables):
    answer = client.post("/graphql", json={"query": query, "variables": variables}).json()
    assert "errors" not in answer, answer
    return next(iter(answer["data"].values()))


def await_daemon(client):
    query = '{ instance { daemonHealth { daemonStatus(daemonType: "BACKFILL") { healthy } } } }'
    wait_for(lambda: ask(client, query)["daemonHealth"]["daemonStatus"]["healthy"])


def backfill(client, assets):
    answer = ask(
        client,
        """mutation($wanted: LaunchBackfillParams!) { launchPartitionBackfill(backfillParams: $wanted) {
            ... on LaunchBackfillSuccess { backfillId } ... on Error { message } } }""",
        wanted={"assetSelection": [{"path": [each]} for each in assets], "allPartitions": True},
    )
    assert "backfillId" in answer, answer
    return answer["backfillId"]


def backfill_status(client, backfill_id):
    query = """query($id: String!) { partitionBackfillOrError(backfillId: $id) {
        ... on PartitionBackfill { status } } }"""
    return ask(client, query, id=backfill_id)["status"]
