"""`ftenv lock`: a LockRequest is read into a Goal, the planner answers it, and the answer is written as a Lock.

Start with command.py, and then locker.py.
"""
