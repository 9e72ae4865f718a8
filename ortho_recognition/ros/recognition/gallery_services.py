"""The services by which a person looks into the memory and tidies it."""

from typing import Any

from rclpy.node import Node
from std_srvs.srv import Trigger

from ortho_recognition import msg, srv
from ortho_recognition.core.category import category_name
from ortho_recognition.io.messages.images import encode_image
from ortho_recognition.recognition.memory.memory import Lesson, Memory
from ortho_recognition.recognition.recognizer import Recognizer
from ortho_recognition.recognition.views.thumbnails import thumbnail
from ortho_recognition.ros.conversions import as_bytes
from ortho_recognition.ros.services import offer

PAGE = 24


def offer_gallery(node: Node, recognizer: Recognizer) -> None:
    def list_categories(_: Any, response: Any) -> None:
        counts = recognizer.categories()
        response.names, response.counts = list(counts), list(counts.values())

    def list_lessons(request: Any, response: Any) -> None:
        newest_first = recognizer.memory.lessons(request.category)[::-1]
        response.lessons = [lesson_message(recognizer.memory, lesson) for lesson in newest_first[request.skip :][:PAGE]]
        response.total = len(newest_first)

    def forget(request: Any, _: Any) -> str:
        return f"forgot {category_name(request.category)!r} (lessons: {recognizer.forget(request.category)})"

    def rename(request: Any, _: Any) -> str:
        with recognizer.editing() as memory:
            memory.rename(request.category, request.new_name)
        return f"renamed {category_name(request.category)!r} to {category_name(request.new_name)!r}"

    def remove_lesson(request: Any, _: Any) -> str:
        with recognizer.editing() as memory:
            memory.remove(request.lesson_id)
        return f"removed lesson {request.lesson_id}"

    offer(node, srv.ListCategories, "list_categories", list_categories)
    offer(node, srv.ListLessons, "list_lessons", list_lessons)
    offer(node, srv.Forget, "forget", forget)
    offer(node, srv.Rename, "rename", rename)
    offer(node, srv.RemoveLesson, "remove_lesson", remove_lesson)
    offer(node, Trigger, "undo", lambda *_: f"undid: {recognizer.undo()}")


def lesson_message(memory: Memory, lesson: Lesson) -> Any:
    picture = as_bytes(encode_image(thumbnail(memory.cloud(lesson.digest)), ".png"))
    return msg.Lesson(id=lesson.id, category=lesson.category, time=lesson.time, picture=picture)
