recent_python pytest pytest_asyncio
echo 'async def test_fetch(): pass' >"test_$FILE.py"
fail="pytest -q"
fix="pytest -q --asyncio-mode=auto"
