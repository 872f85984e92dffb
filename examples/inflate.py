"""A new attack in one file: liars amplify the tastes of a few of their own.

pripro attack inflate --plugin examples/inflate.py --share 0.3
"""

from pripro import Attack


class Inflate(Attack):
    name = "inflate"
    about = "all pose as the first three of them, with uploads as long as they can make them"
    tasks = ("cube",)

    def lie(self, job, honest, liar):
        return self.at_reach(job, self.pooled_vectors(job)[:3].mean(axis=0))
