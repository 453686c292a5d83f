"""The service, the action and the client."""

import math
import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from action_msgs.msg import GoalStatus
from frameblend_ros.action import Ask
from frameblend_ros.msg import Answer, Latency
from frameblend_ros.srv import Query
from rclpy.action import ActionClient
from ros_harness import PATIENCE
from sensor_msgs.msg import Image

from frameblend_ros.errors import UserError
from frameblend_ros.records import MAX_ANSWER_TOKENS, Question, Status
from frameblend_ros.ros.client import Client


def test_an_answer_is_repeated_on_the_topics_and_counted_in_the_diagnostics(node, camera):
    answers = node.listen(Answer, "answer")
    latencies = node.listen(Latency, "latency")
    before = int(node.counts("queries")["ok"])
    answer = node.query("Où est le <b>chat</b>? 猫", max_tokens=5)
    assert (answer.status, answer.frames) == (Answer.OK, 3)
    assert answer.question == "Où est le <b>chat</b>? 猫"
    assert answer.text
    assert answer.latency.tokens == 5
    assert 0 < answer.latency.ttft_ms <= answer.latency.total_ms
    assert answer.latency.queue_ms > 0
    node.wait(lambda: answers and latencies)
    assert (answers, latencies) == ([answer], [answer.latency])
    assert int(node.counts("queries")["ok"]) == before + 1
    assert node.counts("memory")["frames"] == "3"


def test_the_message_and_the_engine_agree_on_the_statuses():
    assert all(getattr(Answer, status.name) == status for status in Status)


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"question": " "}, "empty"),
        ({"question": "?" * 8001}, "8000"),
        ({"since": 9.0, "until": 3.0}, "after until"),
        ({"since": math.nan}, "finite"),
        ({"max_tokens": 2**32 - 1}, "max_tokens"),
    ],
)
def test_a_bad_request_is_refused_by_name(node, fields, words):
    answer = node.query(**fields)
    assert (answer.status, answer.text) == (Answer.BAD_REQUEST, "")
    assert words in answer.message


def test_since_and_until_bound_the_evidence(node, camera):
    assert {seen.t for seen in node.query(since=1.0, until=3.0).evidence} == {2}
    assert {seen.t for seen in node.query(since=-1.0).evidence} == {4}
    assert node.query(since=50.0).status == Answer.NO_FRAMES


def test_reset_starts_a_new_mission_and_deletes_nothing(node, camera, ros_home):
    files = list(ros_home.glob("frameblend/**/*.db"))
    node.client.reset()
    assert node.query().status == Answer.NO_FRAMES
    camera.show()
    answer = node.query()
    assert (answer.frames, [seen.t for seen in answer.evidence]) == (1, [0])
    assert files
    assert all(file.exists() for file in files)


def test_the_action_streams_the_text_that_the_service_gives(node, camera):
    deltas = []
    question = Question("What is there?", max_tokens=40)
    answer = node.client.ask(question, deltas.append)
    assert len(deltas) > 1
    assert "".join(deltas) == answer.text == node.client.query(question).text


def test_a_goal_ends_as_succeeded_aborted_or_canceled(node, camera):
    action = ActionClient(node.node, Ask, f"{node.name}/ask")
    node.wait(action.server_is_ready)

    def outcome(question, max_tokens, cancel=False):
        feedback = []
        goal = Ask.Goal(question=question, max_tokens=max_tokens)
        sent = action.send_goal_async(goal, feedback.append)
        node.wait(sent.done)
        if cancel:
            node.wait(lambda: feedback)
            sent.result().cancel_goal_async()
        result = sent.result().get_result_async()
        node.wait(result.done)
        return result.result().status, result.result().result.answer.status

    assert outcome("What?", 2) == (GoalStatus.STATUS_SUCCEEDED, Answer.OK)
    assert outcome("", 2) == (GoalStatus.STATUS_ABORTED, Answer.BAD_REQUEST)
    assert outcome("What?", MAX_ANSWER_TOKENS, True) == (
        GoalStatus.STATUS_CANCELED,
        Answer.CANCELLED,
    )
    action.destroy()


def test_a_burst_gets_busy_past_the_queue_and_recording_goes_on(node, camera):
    service = node.service(Query)
    requests = [Query.Request(question=f"Number {n}?", max_tokens=30) for n in range(40)]
    futures = [service.call_async(request) for request in requests]
    camera.send()
    node.wait(lambda: all(future.done() for future in futures))
    answers = [future.result().answer for future in futures]
    assert [answer.question for answer in answers] == [request.question for request in requests]
    assert {answer.status for answer in answers} == {Answer.OK, Answer.BUSY}
    assert node.query().frames == 4
    assert int(node.counts("queries")["busy"]) == sum(a.status == Answer.BUSY for a in answers)


def test_200_questions_from_8_clients_each_get_one_reply_amid_cancels_and_corrupt_frames(
    node, camera
):
    def ask_25(number):
        chance = random.Random(number)
        answers = {}
        with Client(node.name, PATIENCE, PATIENCE) as client:
            for turn in range(25):
                text = f"Client {number}, question {turn}?"
                way = chance.random()
                if way < 0.4:
                    answer = client.query(Question(text, max_tokens=2))
                elif way < 0.7:
                    answer = client.ask(Question(text, max_tokens=2))
                else:
                    long = Question(text, max_tokens=MAX_ANSWER_TOKENS)
                    answer = client.ask(long, cancelled=lambda: chance.random() < 0.3)
                answers[text] = answer
        return answers

    announced = node.listen(Answer, "answer")
    corrupt = Image(width=64, height=48, step=192, encoding="rgb8", data=b"short")
    with ThreadPoolExecutor(8) as pool:
        jobs = [pool.submit(ask_25, number) for number in range(8)]
        while not node.spin_until(lambda: all(job.done() for job in jobs), 0.3):
            camera.send(corrupt)
            camera.send()
            camera.stamp += 2
    answers = {text: answer for job in jobs for text, answer in job.result().items()}
    assert len(answers) == 200
    assert all(answer.question == text for text, answer in answers.items())
    assert {answer.status for answer in answers.values()} == {Status.OK, Status.CANCELLED}
    node.wait(lambda: len(announced) >= 200)
    assert int(node.counts("camera")["frames_skipped"]) > 0
    assert Counter(answer.question for answer in announced) == Counter(answers.keys())
    assert node.query().frames > 3


def test_a_client_names_the_nodes_that_exist_when_its_own_does_not(node):
    with Client("/nobody", patience=0.1) as client:

        def suggests_the_node():
            with pytest.raises(UserError, match="Found no node /nobody") as error:
                client.query("Anyone?")
            return node.name in str(error.value)

        node.wait(suggests_the_node)


@pytest.mark.parametrize("way", [Client.query, Client.ask])
def test_a_slow_client_keeps_its_reply_among_those_to_others(node, camera, monkeypatch, way):
    with Client(node.name, PATIENCE, PATIENCE) as client:
        way(client, Question("Anyone there?", max_tokens=1))
        wait = client._wait

        def wait_after_others(*arguments):
            for _ in range(20):
                way(node.client, Question("Theirs?", max_tokens=1))
            wait(*arguments)

        monkeypatch.setattr(client, "_wait", wait_after_others)
        assert way(client, Question("Mine?", max_tokens=1)).question == "Mine?"
