"""Our own motion, written in each of the layouts that Human3.6M's users hold. None of its data is here."""

import json
import pickle
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from posewire_protocol import bvh, skeleton
from posewire_protocol.rotations import matrix_from_euler
from posewire_protocol.skeleton import JOINTS

FPS = 50
CAMERAS = {"54138969": (1000, 1002), "55011271": (1000, 1000), "58860488": (1000, 1000), "60457274": (1000, 1002)}
KEPT = [0, 1, 2, 3, 6, 7, 8, 12, 13, 14, 15, 17, 18, 19, 25, 26, 27]
PARENTS = [-1, 0, 1, 2, 0, 4, 5, 0, 7, 8, 9, 8, 11, 12, 8, 14, 15]
ACTIONS = ["Directions", "Discussion", "Eating", "Greeting", "Phoning", "Posing", "Purchases", "Sitting", "SittingDown"]
ACTIONS += ["Smoking", "Photo", "Waiting", "Walking", "WalkDog", "WalkTogether"]
# Hips 25 cm apart, shoulders 35 cm apart and 47 cm thighs, as on S9. The other lengths are ours, for a body that tall.
S9_BONES = np.array([0, *[0.125, 0.47, 0.46] * 2, 0.25, 0.25, 0.115, 0.115, *[0.185, 0.295, 0.255] * 2])
_LEG, _ARM = ("UpperLeg", "LowerLeg", "Foot"), ("UpperArm", "LowerArm", "Hand")
_ON = ["Hips", *(side + b for side in ("Right", "Left") for b in _LEG), "Chest", "Neck", "Head", "Head"]
_ON += [side + bone for side in ("Left", "Right") for bone in _ARM]
_Z_UP = np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]])


def seventeen(rotations, joints, bones=None):
    """World points (frames, 17, 3) with Z up, from our 22 joints. `bones` gives them other lengths."""
    points, head = joints[:, [JOINTS.index(name) for name in _ON]], rotations[:, JOINTS.index("Head")]
    points[:, 9] += head @ (0, -0.02, 0.07)
    points[:, 10] += head @ (0, 0.11, 0.01)
    if bones is not None:
        directions = points - points[:, PARENTS]
        directions /= np.linalg.norm(directions, axis=2, keepdims=True)
        lowest = points[..., 1].min(1)
        for joint, parent in list(enumerate(PARENTS))[1:]:
            points[:, joint] = points[:, parent] + bones[joint] * directions[:, joint]
        points[..., 1] += (lowest - points[..., 1].min(1))[:, None]
    return points @ _Z_UP.T


def from_bvh(path, bones=None):
    """A file of the project's motion capture at 50 frames a second, centred in the room."""
    motion = bvh.read(path)
    order = [motion.names.index(name) for name in JOINTS]
    rotations, joints = (array[:, order] for array in motion.world())
    points = seventeen(rotations, joints / 100, bones)
    at = np.arange(0, len(points) - 1, 1 / FPS / motion.frame_time)
    before, share = at.astype(int), (at % 1)[:, None, None]
    points = points[before] * (1 - share) + points[before + 1] * share
    return points - (points[:, 0].min(0) + points[:, 0].max(0)) / 2 * (1, 1, 0)


def exercise(frames, seed=0, bones=S9_BONES):
    """Somebody who wanders, turns, bends and swings their arms."""
    rng, t = np.random.default_rng(seed), np.arange(frames) / FPS
    wave = np.sin(t[:, None] * rng.uniform(1.5, 3, 6) + rng.uniform(0, 6, 6))
    squat = 0.3 + 0.3 * wave[:, 0]
    local = np.tile(np.eye(3), (frames, len(JOINTS), 1, 1))
    local[:, 0] = matrix_from_euler("YX", np.stack([seed + 0.9 * t, 0.6 * squat], 1))
    for bone, angle in zip(_LEG, (-1.85, 1.8, -0.55), strict=True):
        local[:, skeleton.pair(bone)] = matrix_from_euler("X", angle * squat[:, None, None])
    sides = np.array([-1, 1])
    local[:, skeleton.pair("UpperArm")] = matrix_from_euler("Z", ((1 + 0.3 * wave[:, 1:3]) * sides)[..., None])
    local[:, skeleton.pair("LowerArm")] = matrix_from_euler("Y", ((0.7 + 0.4 * wave[:, 3:5]) * sides)[..., None])
    rotations = skeleton.world_from_local(local)
    joints = skeleton.positions(rotations, skeleton.OFFSETS)
    joints -= joints[:, skeleton.pair("Foot")].mean(1, keepdims=True)
    joints += np.stack([np.sin(seed + 0.7 * t), np.full(frames, 0.075), np.cos(2 * seed + 0.5 * t)], 1)[:, None]
    return seventeen(rotations, joints, bones)


@dataclass(frozen=True)
class Camera:
    """Like Human3.6M's: in a corner, about 5 m away, with a barrel lens. Camera point = R (world point - position)."""

    name: str
    angles: np.ndarray  # R is Rx Ry Rz of these
    position: np.ndarray
    focal: np.ndarray
    centre: np.ndarray
    radial = (-0.2, 0.24, -0.002)
    tangential = (-0.001, -0.0015)

    @property
    def rotation(self):
        return matrix_from_euler("XYZ", self.angles)

    def view(self, world):
        return (world - self.position) @ self.rotation.T

    def project(self, seen):
        u = seen[..., :2] / seen[..., 2:]
        r = (u**2).sum(-1, keepdims=True)
        (k1, k2, k3), p = self.radial, np.array(self.tangential)
        return self.focal * (u * (1 + k1 * r + k2 * r**2 + k3 * r**3 + u @ p[:, None]) + p * r) + self.centre


def camera(subject, index):
    number, name = int(subject[1:]), list(CAMERAS)[index]
    yaw = (0.4, 2.75, -0.4, -2.75)[index] + 0.004 * number
    position = np.array([-5.3 * np.sin(yaw), -5.3 * np.cos(yaw), 1.5 + 0.03 * index])
    angles = np.array([np.pi / 2 + 0.16, 0.01 * (index - 1.5), yaw + 0.03])
    return Camera(name, angles, position, np.array([1146.0, 1145]) + index, np.array([512.0 + index, 515 - 4 * index]))


@dataclass(frozen=True)
class Session:
    """One take, with the 2D that each camera's detector found."""

    subject: str
    take: str
    world: np.ndarray
    noise_px: float = 0.0
    cameras: int = 4

    def views(self):
        """Each camera, the joints in its frame in metres, and their pixels."""
        for index in range(self.cameras):
            lens = camera(self.subject, index)
            seen = lens.view(self.world)
            noise = np.random.default_rng([index, len(seen)]).normal(0, self.noise_px, (len(seen), 17, 2))
            yield lens, seen, lens.project(seen) + noise

    @property
    def ids(self):
        """Of the subject, the action and the subaction."""
        action, _, number = self.take.partition(" ")
        return int(self.subject[1:]), ACTIONS.index(action) + 2, int(number or 0) + 1


def sessions(subjects=("S9", "S11"), takes=("Directions", "Photo 1"), frames=60, **settings):
    every = [(subject, take) for subject in subjects for take in takes]
    return [Session(*names, exercise(frames + 10 * i, i), **settings) for i, names in enumerate(every)]


def with_world(session, change):
    return replace(session, world=change(session.world.copy()))


def all_32(points):
    full = np.repeat(points[:, :1] + 0.3, 32, 1)
    full[:, KEPT] = points
    return full


def _place(folder, name):
    path = Path(folder) / name
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def write_videopose3d(folder, takes, edit_2d=lambda points: points, edit_3d=lambda joints: joints):
    flat, solid = {}, {}
    for take in takes:
        views = [edit_2d(pixels.astype(np.float32)) for *_, pixels in take.views()]
        flat.setdefault(take.subject, {})[take.take] = views
        solid.setdefault(take.subject, {})[take.take] = edit_3d(all_32(take.world).astype(np.float32))
    paths = [_place(folder, "data_2d_h36m_cpn_ft_h36m_dbb.npz"), _place(folder, "data_3d_h36m.npz")]
    symmetry = [[4, 5, 6, 11, 12, 13], [1, 2, 3, 14, 15, 16]]
    metadata = {"layout_name": "h36m", "num_joints": 17, "keypoints_symmetry": symmetry}
    np.savez_compressed(paths[0], positions_2d=flat, metadata=metadata)
    np.savez_compressed(paths[1], positions_3d=solid)
    return paths


def write_cdf(path, pose):
    from cdflib.cdfwrite import CDF

    pose = pose.reshape(1, len(pose), -1)
    with CDF(path, cdf_spec={"Majority": "row_major"}, delete=True) as file:
        spec = {"Variable": "Pose", "Data_Type": CDF.CDF_DOUBLE, "Num_Elements": 1, "Rec_Vary": True}
        file.write_var(spec | {"Dim_Sizes": list(pose.shape[1:]), "Compress": 0}, var_data=pose)
    return path


def write_official(folder, takes, mono=False):
    paths = []
    for take in takes:
        home, name = Path(folder) / take.subject / "MyPoseFeatures", take.take.replace("Photo", "TakingPhoto")
        if not mono:
            paths.append(write_cdf(_place(home, f"D3_Positions/{name}.cdf"), 1000 * all_32(take.world)))
        for lens, seen, pixels in take.views():
            paths.append(write_cdf(_place(home, f"D2_Positions/{name}.{lens.name}.cdf"), all_32(pixels)))
            if mono:
                paths.append(write_cdf(_place(home, f"D3_Positions_mono/{name}.{lens.name}.cdf"), 1000 * all_32(seen)))
    return paths


def write_mmpose(folder, takes, step=1):
    names, flat, solid = [], [], []
    for take in takes:
        for lens, seen, pixels in take.views():
            clip = f"{take.subject}_{take.take.replace(' ', '_')}.{lens.name}"
            names += [f"{take.subject}/{clip}/{clip}_{frame + 1:06}.jpg" for frame in range(0, len(seen), step)]
            flat.append(np.dstack([pixels, np.ones(pixels.shape[:2])])[::step])
            solid.append(np.dstack([seen, np.ones(pixels.shape[:2])])[::step])
    part, path = np.concatenate(flat), _place(folder, "h36m_test.npz")
    centre, scale = part[..., :2].mean(1), 1.2 * np.ptp(part, axis=1).max(1) / 200
    np.savez(path, imgname=np.array(names), center=centre, scale=scale, part=part, S=np.concatenate(solid))
    return [path]


def write_annot(folder, takes, step=1):
    import h5py

    paths = []
    for take in takes:
        subject, action, subaction = take.ids
        paths.append(_place(folder, f"{take.subject}/{ACTIONS[action - 2]}-{subaction}/annot.h5"))
        lenses, solid, flat = zip(*take.views(), strict=True)
        frames = np.arange(0, len(take.world), step)
        with h5py.File(paths[-1], "w") as file:
            file["pose/2d"] = np.concatenate([all_32(pixels[frames]) for pixels in flat])
            file["pose/3d"] = np.concatenate([1000 * all_32(seen[frames]) for seen in solid])
            file["pose/3d-univ"] = 0.9 * file["pose/3d"][()]
            file["frame"] = np.tile(frames + 1, len(lenses))
            file["camera"] = np.repeat([int(lens.name) for lens in lenses], len(frames))
            for name, value in (("subject", subject), ("action", action), ("subaction", subaction)):
                file[name] = np.full(len(file["frame"]), value)
            for lens in lenses:
                file[f"intrinsics/{lens.name}"] = np.stack([lens.focal, lens.centre], 1).ravel()
    return paths


def write_motionbert(folder, takes):
    arrays, labels = {}, {}
    for take in takes:
        for index, (lens, seen, pixels) in enumerate(take.views()):
            factor = 2000 / (lens.focal[0] * 2 / seen[:, 0, 2] + 1)
            depth = 1000 * (seen[..., 2] - seen[:, :1, 2]) / factor[:, None]
            image = np.dstack([lens.focal * seen[..., :2] / seen[..., 2:] + lens.centre, depth])
            numbers = {"joint_2d": pixels, "confidence": np.ones((len(seen), 17, 1)), "joint3d_image": image}
            for name, value in (
                numbers | {"2.5d_factor": factor, "joints_2.5d_image": image * factor[:, None, None]}
            ).items():
                arrays.setdefault(name, []).append(value)
            source = "s_{:02}_act_{:02}_subact_{:02}_ca_{:02}".format(*take.ids, index + 1)
            action = take.take.split()[0].replace("Directions", "Direction")
            for name, value in (("source", source), ("camera_name", lens.name), ("action", action)):
                labels.setdefault(name, []).extend([value] * len(seen))
    test = {name: np.concatenate(values) for name, values in arrays.items()} | labels
    test["camera_name"] = np.array(test["camera_name"])
    train = {name: test[name][:5] for name in ("joint_2d", "joint3d_image", "camera_name", "source")}
    path = _place(folder, "h36m_sh_conf_cam_source_final.pkl")
    path.write_bytes(pickle.dumps({"train": train, "test": test}))
    return [path]


def write_clips(folder, takes):
    paths = []
    for take in takes:
        for lens, seen, pixels in take.views():
            width, height = CAMERAS[lens.name]
            clip = {"layout": "h36m17", "width": width, "height": height, "fps": FPS, "focal_px": lens.focal.mean()}
            clip |= {"keypoints": np.dstack([pixels, np.ones(pixels.shape[:2])]).tolist(), "truth": seen.tolist()}
            paths.append(_place(folder, f"{take.subject}_{take.take}.{lens.name}.json"))
            paths[-1].write_text(json.dumps(clip))
    return paths


def write_metadata(folder):
    rig = [[camera(f"S{subject}", index) for subject in range(1, 12)] for index in range(4)]
    numbers = [x for row in rig for lens in row for x in (*lens.angles, *1000 * lens.position)]
    numbers += [x for lens, *_ in rig for x in (*lens.focal, *lens.centre, *lens.radial, *lens.tangential)]
    names = "".join(f"<id>{name}</id>" for name in CAMERAS)
    path = _place(folder, "metadata.xml")
    path.write_text(
        f'<?xml version="1.0" encoding="utf-8"?>\n<metadata>\n<w0>[{" ".join(map(str, numbers))}]</w0>\n'
        f"<dbcameras><index2id>{names}</index2id></dbcameras>\n</metadata>\n"
    )
    return path


def write_camera_json(folder):
    content = {"intrinsics": {}, "extrinsics": {}}
    for subject, index in ((f"S{number}", index) for number in range(1, 12) for index in range(4)):
        lens = camera(subject, index)
        (fx, fy), (cx, cy), (k1, k2, k3), (p2, p1) = lens.focal, lens.centre, lens.radial, lens.tangential
        matrix = [[fx, 0, cx], [0, fy, cy], [0, 0, 1]]
        content["intrinsics"][lens.name] = {"calibration_matrix": matrix, "distortion": [k1, k2, p1, p2, k3]}
        pose = {"R": lens.rotation.tolist(), "t": (-1000 * lens.rotation @ lens.position[:, None]).tolist()}
        content["extrinsics"].setdefault(subject, {})[lens.name] = pose
    path = _place(folder, "camera-parameters.json")
    path.write_text(json.dumps(content))
    return path
