"""Draw a character with OpenGL in front of a random backdrop, with a cheap camera's blur and noise."""

from typing import Any

import cv2
import numpy as np
from numpy.random import Generator

from posewire_models.training.studio.characters import Character, normals
from posewire_protocol.arrays import Array, unit

_WEAVE_RAD_PER_M = 50  # the spatial frequency of the cloth's pattern
_AMBIENT_RANGE = (0.35, 0.85)
_RECTANGLE_COUNTS = (3, 30)
_GRAIN_LEVELS = (2, 14)
_BLUR_RANGE_PX = (0.55, 1.2)

_VERTEX_SHADER = """#version 330
uniform vec2 zoom;
in vec3 position, normal, from_head;
in vec4 colour;
out vec3 n, h;
out vec4 c;
void main() {
    n = normal; h = from_head; c = colour;
    gl_Position = vec4(position.xy * zoom * vec2(1, -1), -1.01 * position.z - 0.4, -position.z);
}"""
_FRAGMENT_SHADER = """#version 330
uniform vec3 light, weave;
uniform float ambient;
in vec3 n, h;
in vec4 c;
out vec4 pixel;
float spot(vec2 at, vec2 size) { return 1 - smoothstep(0.7, 1.2, length((vec2(abs(h.x), h.y) - at) / size)); }
void main() {
    float folds = sin(dot(h, weave) + 3 * sin(23 * h.x + 11 * h.z)) * sin(31 * h.y + 2 * sin(40 * h.z));
    vec3 paint = c.rgb * (1 + c.a * folds);
    if (c.a < 0.02 && h.z > 0.04) {
        paint = mix(paint, vec3(0.7), 0.6 * spot(vec2(0.032, 0.033), vec2(0.015, 0.006)));
        paint *= 1 - 0.85 * spot(vec2(0.031, 0.033), vec2(0.008, 0.007));
        paint *= 1 - 0.65 * spot(vec2(0.034, 0.053), vec2(0.023, 0.005));
        paint *= 1 - vec3(0.25, 0.5, 0.45) * spot(vec2(0, -0.038), vec2(0.026, 0.008));
    }
    vec3 facing = normalize(n);
    float shade = ambient * (0.65 + 0.35 * abs(facing.z)) + (1.15 - ambient) * max(dot(facing, light), 0);
    pixel = vec4((paint * shade).bgr, 1);
}"""


class Renderer:
    def __init__(self, width: int, height: int) -> None:
        import moderngl

        self._size = (width, height)
        headless: dict[str, Any] = {"backend": "egl"}
        self._gl = moderngl.create_standalone_context(**headless)
        self._gl.enable(moderngl.DEPTH_TEST)
        self._target = self._gl.simple_framebuffer(self._size)
        self._program = self._gl.program(vertex_shader=_VERTEX_SHADER, fragment_shader=_FRAGMENT_SHADER)

    def new_scene(self, rng: Generator, up: Array) -> None:
        """Choose light, backdrop and picture quality. `up` is in the camera's frame."""
        light = unit(up + rng.normal((0, 0, 0.6), 0.6))
        self._program["light"] = light
        self._program["weave"] = rng.normal(0, _WEAVE_RAD_PER_M, 3)
        self._program["ambient"] = rng.uniform(*_AMBIENT_RANGE)

        # A smooth wall, with rectangles for furniture. Colours are out of 255.
        width, height = self._size
        tints = rng.uniform(50, 220, (4, 3, 1)) + rng.normal(0, 18, (4, 3, 3))
        self._backdrop = cv2.resize(tints.clip(0, 255).astype(np.uint8), self._size, interpolation=cv2.INTER_CUBIC)
        for _ in range(rng.integers(*_RECTANGLE_COUNTS)):
            corner = rng.uniform(-0.1, 1, 2) * self._size
            span = rng.exponential(0.12, 2) * self._size
            colour = rng.uniform(20, 240) + rng.normal(0, 25, 3)
            cv2.rectangle(self._backdrop, tuple(np.r_[corner, span].astype(int)), colour.tolist(), -1)
        self._grain = rng.integers(0, rng.integers(*_GRAIN_LEVELS), (2 * height, width, 3), np.uint8)
        self._blur = rng.uniform(*_BLUR_RANGE_PX)

    def draw(self, rng: Generator, character: Character, world: Array, joints: Array, focal_px: float) -> Array:
        """A BGR picture of the character, posed in the camera's frame."""
        vertices = character.pose(world, joints)
        data = np.hstack([vertices, normals(vertices, character.faces), character.from_head, character.colours])
        vertex_buffer = self._gl.buffer(data.astype("f4"))
        index_buffer = self._gl.buffer(np.ascontiguousarray(character.faces, "i4"))
        layout = [(vertex_buffer, "3f 3f 3f 4f", "position", "normal", "from_head", "colour")]
        mesh = self._gl.vertex_array(self._program, layout, index_buffer)
        self._program["zoom"] = 2 * focal_px / np.array(self._size)
        self._target.use()
        self._target.clear()
        mesh.render()
        for resource in (mesh, vertex_buffer, index_buffer):
            resource.release()
        drawn = np.frombuffer(self._target.read(components=4), np.uint8).reshape(*self._size[::-1], 4)
        picture = cv2.copyTo(cv2.cvtColor(drawn, cv2.COLOR_BGRA2BGR), drawn[..., 3].copy(), self._backdrop.copy())
        start = rng.integers(len(picture))
        return cv2.add(cv2.GaussianBlur(picture, (5, 5), self._blur), self._grain[start : start + len(picture)])
