import pytest


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    """Real Spark on loopback. Its zone is not UTC, which must make no difference."""
    pytest.importorskip("pyspark", reason="needs the extra `spark`")
    from twlearn.spark.sessions import has_java, session

    if not has_java():
        pytest.skip("needs Java")
    settings = {
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.session.timeZone": "Asia/Kolkata",
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
    }
    running = session("local[2]", settings)
    yield running
    running.stop()
