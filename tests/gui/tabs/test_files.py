def test_a_file_counts_its_records_while_it_plays(operator, server, archive):
    operator.fill(archive(50)[0], server=server.url)
    operator.click(operator.controls.step)
    operator.wait(lambda: [row[2:] for row in operator.rows("Files")] == [["1", "", "playing"]])
